package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/scheduler/nomad"
	"github.com/egret-stream/egret/scheduler"
)

const (
	fixOperator = "set NOMAD_TOKEN to a token with the policy deploy/nomad/acl/operator.hcl, for this namespace"
	fixMaster   = "set " + nomad.EnvMasterToken + " to a token that has only the policy deploy/nomad/acl/master.hcl, " +
		"for this namespace, and never expires"
)

// checkNomad gives the nodes that can take containers.
func (e *examination) checkNomad(ctx context.Context, s *nomad.Scheduler) []scheduler.Node {
	e.Progress.report("asking Nomad for its nodes")
	all, err := s.Candidates(ctx)
	if err != nil {
		e.fail("nomad", err.Error(), fixFor(err))
		e.skip("it needs Nomad", "master", "nodes", "platform", "driver")
		return nil
	}
	versions := map[string]bool{}
	for _, node := range all {
		versions[node.Version] = true
	}
	e.pass("nomad", "%s answers; its nodes run %s",
		s.Config().Address, cmp.Or(strings.Join(slices.Sorted(maps.Keys(versions)), ", "), "nothing"))
	e.checkMaster(ctx, s)
	return e.checkNodes(s.Config(), all)
}

// fixFor gives the way out of a failed request of the operator's.
func fixFor(err error) string {
	mentions := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case errors.Is(err, scheduler.ErrDenied):
		return fixOperator
	case mentions("x509:"):
		return "set NOMAD_CACERT to the authority of Nomad's certificate, and NOMAD_TLS_SERVER_NAME to a name in it"
	case mentions("remote error: tls:"):
		return "set NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY to a certificate from Nomad's authority"
	case mentions("to an HTTPS server"), mentions("to HTTPS client"):
		return "change the scheme of nomad.address in the cluster's file"
	case errors.Is(err, scheduler.ErrUnreachable):
		return "start Nomad, or correct nomad.address in the cluster's file; with TLS, it may want NOMAD_CLIENT_CERT"
	default:
		return "correct the settings under nomad in the cluster's file"
	}
}

func (e *examination) checkMaster(ctx context.Context, s *nomad.Scheduler) {
	e.Progress.report("trying the master's token")
	token, err := masterToken(ctx, s)
	switch {
	case errors.Is(err, scheduler.ErrDenied):
		e.fail("master", err.Error(), fixMaster)
	case err != nil:
		e.fail("master", err.Error(), fixFor(err))
	case token == nil:
		e.warn("master", "Nomad has no ACLs, so whoever reaches it can read the topologies' secrets",
			"turn ACLs on, and apply the policies in deploy/nomad/acl")
	case token.Management:
		e.warn("master", "its token is a management token, which can do anything in the cluster", fixMaster)
	case !token.Expires.IsZero():
		e.warn("master", fmt.Sprintf("its token expires at %s, after which topologies can neither resize nor move",
			token.Expires.Format(time.RFC3339)), fixMaster)
	default:
		e.pass("master", "its token can read nodes, and read and change jobs")
	}
}

func masterToken(ctx context.Context, s *nomad.Scheduler) (*nomad.Token, error) {
	master, err := s.Master()
	if err != nil {
		return nil, err
	}
	defer master.Close()
	if err := master.CheckResize(ctx); err != nil {
		return nil, err
	}
	return master.Token(ctx)
}

// checkNodes narrows the nodes down as the scheduler does, and says at which step any are lost.
func (e *examination) checkNodes(config nomad.Config, all []nomad.Candidate) (usable []scheduler.Node) {
	blocked, platforms := map[nomad.Obstacle][]string{}, map[string]bool{}
	for _, node := range all {
		blocked[node.Obstacle] = append(blocked[node.Obstacle], node.Name)
		switch node.Obstacle {
		case "":
			usable = append(usable, node.Node)
		case nomad.WrongPlatform:
			platforms[node.Platform] = true
		default:
		}
	}

	left, reasons := len(all), ""
	for _, obstacle := range []nomad.Obstacle{nomad.OutOfScope, nomad.Unavailable, nomad.RuledOut} {
		if names := blocked[obstacle]; len(names) > 0 {
			left -= len(names)
			reasons += fmt.Sprintf("; %s: %s", obstacle, nameSome(names))
		}
	}
	detail := fmt.Sprintf("%d of %d are open to Egret%s", left, len(all), reasons)
	if left == 0 {
		e.fail("nodes", detail, "bring nodes up, or correct nomad.datacenters, node_pool and constraints in the cluster's file")
		e.skip("it needs a node", "platform", "driver")
		return nil
	}
	e.pass("nodes", "%s", detail)

	others := slices.Sorted(maps.Keys(platforms))
	if len(others) == 0 {
		e.pass("platform", "programs are built for %s, as the nodes are", config.Platform)
	} else {
		wrong := blocked[nomad.WrongPlatform]
		left -= len(wrong)
		e.lose("platform", left, fmt.Sprintf("programs are built for %s, and %s is the platform of %s",
			config.Platform, strings.Join(others, " or "), nameSome(wrong)),
			"to use those nodes, write platform: "+others[0]+" in the cluster's file")
	}

	switch lacking := blocked[nomad.NoDriver]; {
	case left == 0:
		e.skip("it needs a node of the platform", "driver")
	case len(lacking) == 0:
		e.pass("driver", "%s is healthy on every node", config.Driver)
	default:
		e.lose("driver", len(usable), fmt.Sprintf("%s is missing or unhealthy on %s", config.Driver, nameSome(lacking)),
			fixDriver(config.Driver)+", or choose another nomad.driver in the cluster's file")
	}
	return usable
}

// lose reports nodes that cannot be used, which is a failure only if none is left.
func (e *examination) lose(check string, left int, detail, fix string) {
	if left == 0 {
		e.fail(check, detail, fix)
	} else {
		e.warn(check, detail, fix)
	}
}

func fixDriver(driver string) string {
	switch driver {
	case nomad.DriverDocker:
		return "start Docker there"
	case nomad.DriverExec:
		return "run Nomad's agent there as root, on Linux with cgroups"
	default:
		return `add plugin "raw_exec" { config { enabled = true } } to the agent's configuration`
	}
}
