package nomad

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/deploy/nomad/acl"
	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
	"github.com/egret-stream/egret/scheduler"
)

// A secure is a cluster with ACLs and TLS, in the region eu. Its node n1 is in the default pool, and n2 in "big".
type secure struct {
	*devcluster.Nomad
	operator Config
}

func TestOnASecureCluster(t *testing.T) {
	cluster := clustertest.Nomad(t, devcluster.NomadOptions{
		Clients: 2, Secure: true, Region: "eu",
		ClientSettings: map[string]string{
			"n1": `meta { rack = "9", disks = "ssd, hdd" }`,
			"n2": `node_pool = "big"` + "\n" + `meta { rack = "10" }`,
		},
	})
	for _, variable := range cluster.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	credentials, err := CredentialsFromEnv()
	st.Must(t, err)
	c := secure{cluster, Config{Address: cluster.Address, Region: "eu", Credentials: credentials}}

	t.Run("EachPolicyAllowsItsWorkAndNoMore", c.eachPolicyAllowsItsWorkAndNoMore)
	t.Run("MasterNeedsEachOfItsRights", c.masterNeedsEachOfItsRights)
	t.Run("SubmitWithoutRightsToSecretsLeavesNothing", c.submitWithoutRightsToSecretsLeavesNothing)
	t.Run("StrangersAreTurnedAway", c.strangersAreTurnedAway)
	t.Run("MasterKeepsToTheNamespacePoolAndPriority", c.masterKeepsToTheNamespacePoolAndPriority)
	t.Run("NodesAgreesWithNomadOnConstraints", c.nodesAgreesWithNomadOnConstraints)
	t.Run("NomadAcceptsTheJobOfEveryDriver", c.nomadAcceptsTheJobOfEveryDriver)
	t.Run("ProgramIsFetchedCheckedAndRun", c.programIsFetchedCheckedAndRun)
	t.Run("DrainingNodeIsLeftOut", c.drainingNodeIsLeftOut)
}

// as connects with another token than the operator's.
func (c secure) as(t *testing.T, token string) *Scheduler {
	config := c.operator
	config.Credentials.Token = token
	return connect(t, config)
}

// tokenOf makes a token for one of the shipped policies, with some of its text replaced.
func (c secure) tokenOf(t *testing.T, policy, old, replacement string) string {
	t.Helper()
	rules, err := fs.ReadFile(acl.Files(), policy+".hcl")
	st.Must(t, err)
	if !strings.Contains(string(rules), old) {
		t.Fatalf("the policy %s has no %s", policy, old)
	}
	token, err := c.NewToken(t.Context(), rand.Text(), strings.ReplaceAll(string(rules), old, replacement))
	st.Must(t, err)
	return token
}

func wantDenied(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, scheduler.ErrDenied) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want a denial that names %s", err, words)
	}
}

// actAsMaster does all that a master does with its job.
func actAsMaster(t *testing.T, s *Scheduler, j *st.Job) error {
	status, err := s.Inspect(t.Context(), j.Name)
	if err != nil {
		return err
	}
	_, err = s.Nodes(t.Context())
	grown := append(slices.Clone(j.Containers), st.Small("added"))
	return errors.Join(err, s.Update(t.Context(), j.Name, status.Version, grown), s.Restart(t.Context(), j.Name, "a"))
}

func (c secure) eachPolicyAllowsItsWorkAndNoMore(t *testing.T) {
	ctx, operator := t.Context(), connect(t, c.operator)
	j := st.NewJob(t, operator, st.Small("a"))
	j.Secrets, j.Private = map[string]string{"ALL": "hunter1"}, map[string]map[string]string{"added": {"OWN": "hunter2"}}
	j.Keys = map[string]string{"observer": "hunter3", "operator": "hunter4"}
	j.Labels = map[string]string{"topology": "words.v2", "env": "live"}
	st.Must(t, operator.CheckMaster(ctx))
	j.Submit().Running("a")
	if j.Logs("a") == "" {
		t.Error("the operator reads no logs")
	}

	master, err := operator.Master()
	st.Must(t, err)
	defer master.Close()
	st.Must(t, actAsMaster(t, master, j))
	if env := j.Running("added").Env; env["ALL"] != "hunter1" || env["OWN"] != "hunter2" {
		t.Errorf("the added container has the secrets %q and %q", env["ALL"], env["OWN"])
	}

	observer, prometheus := c.as(t, c.Tokens["observer"]), c.as(t, c.Tokens["prometheus"])
	if key, err := observer.Key(ctx, j.Name, "observer"); key != "hunter3" {
		t.Errorf("the observer's key is %q (error: %v)", key, err)
	}
	logs, err := observer.Logs(ctx, j.Name, "a", false)
	st.Must(t, err)
	st.Must(t, logs.Close())
	_, err = prometheus.Logs(ctx, j.Name, "a", false)
	wantDenied(t, err, `"read-fs" in the namespace "default"`)
	for _, s := range []*Scheduler{master, observer, prometheus} {
		_, err := s.Key(ctx, j.Name, "operator")
		wantDenied(t, err, `"read" on the variables "egret/keys/operator/`)
		_, err = s.Secrets(ctx, j.Name)
		wantDenied(t, err, `"read" on the variables "nomad/jobs/`)
	}
	wantDenied(t, observer.Kill(ctx, j.Name), "submit-job")

	job, err := observer.fetch(ctx, j.Name)
	if text, _ := json.Marshal(job); err != nil || strings.Contains(string(text), "hunter") {
		t.Errorf("a secret is in the job (error: %v): %s", err, text)
	}
	want := fmt.Sprint(j.Running("added").Listening[1], " [container=added env=live topology=words.v2]")
	st.Eventually(t, "Prometheus could discover "+want, func() bool {
		found, _, err := prometheus.client.Services().Get(metricsService, nil)
		st.Must(t, err)
		return len(found) == 2 && slices.ContainsFunc(found, func(s *api.ServiceRegistration) bool {
			return fmt.Sprintf("%s:%d %s", s.Address, s.Port, slices.Sorted(slices.Values(s.Tags))) == want
		})
	})

	st.Must(t, operator.Kill(ctx, j.Name))
	wantNoJob(t, c.as(t, c.Tokens[devcluster.Management]), j.Name)
}

func (c secure) masterNeedsEachOfItsRights(t *testing.T) {
	j := st.NewJob(t, connect(t, c.operator), st.Small("a")).Submit()
	j.Running("a")
	for _, line := range []string{`"alloc-lifecycle",`, `"read-job",`, `"submit-job",`, `node { policy = "read" }`} {
		config, right := c.operator, strings.TrimSuffix(line, ",")
		config.Credentials.MasterToken = c.tokenOf(t, "master", line, "")
		wantDenied(t, actAsMaster(t, c.as(t, config.Credentials.MasterToken), j), right)
		if right != `"alloc-lifecycle"` { // which Nomad checks only for an allocation that exists
			wantDenied(t, connect(t, config).CheckMaster(t.Context()), right)
		}
	}
}

func (c secure) submitWithoutRightsToSecretsLeavesNothing(t *testing.T) {
	j := st.NewJob(t, connect(t, c.operator), st.Small("a"))
	j.Secrets, j.Keys = map[string]string{"A": "a"}, map[string]string{"observer": "a"}
	err := c.as(t, c.tokenOf(t, "operator", "egret/keys/*", "other/*")).Submit(t.Context(), j.Job)
	wantDenied(t, err, `"write" on the variables "egret/keys/observer/`)
	wantNoJob(t, c.as(t, c.Tokens[devcluster.Management]), j.Name)
}

func (c secure) strangersAreTurnedAway(t *testing.T) {
	_, err := c.as(t, "").Inspect(t.Context(), "job")
	wantDenied(t, err, "there is no token")

	config := c.operator
	config.Credentials.MasterToken = ""
	wantDenied(t, connect(t, config).CheckMaster(t.Context()), "set "+EnvMasterToken)

	config.Credentials.Certificate, config.Credentials.Key = "", ""
	_, err = connect(t, config).Nodes(t.Context())
	st.WantError(t, err, scheduler.ErrUnreachable)
}

func (c secure) masterKeepsToTheNamespacePoolAndPriority(t *testing.T) {
	_, err := c.API().Namespaces().Register(&api.Namespace{Name: "streams"}, nil)
	st.Must(t, err)
	config := c.operator
	config.Namespace, config.NodePool, config.Priority = "streams", "big", 70
	_, err = connect(t, config).Inspect(t.Context(), "job")
	wantDenied(t, err, `in the namespace "streams"`)

	config.Credentials.Token = c.tokenOf(t, "operator", `"default"`, `"streams"`)
	config.Credentials.MasterToken = c.tokenOf(t, "master", `"default"`, `"streams"`)
	s := connect(t, config)
	j := st.NewJob(t, s, st.Small("a"))
	j.Secrets = map[string]string{"A": "a"}
	j.Submit().Running("a")
	master, err := s.Master()
	st.Must(t, err)
	defer master.Close()
	st.Must(t, actAsMaster(t, master, j))

	job, err := s.fetch(t.Context(), j.Name)
	st.Must(t, err)
	added := j.Running("added").Env
	got := fmt.Sprintln(*job.Region, *job.Namespace, *job.Priority, added[scheduler.EnvNode], added["A"], nodeNames(t, master))
	if want := "eu streams 70 n2 a n2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	config.Region = "mars"
	if _, err := connect(t, config).Nodes(t.Context()); err == nil || !strings.Contains(err.Error(), "region") {
		t.Errorf("another region gives %v", err)
	}
}

func nodeNames(t *testing.T, s *Scheduler) string {
	t.Helper()
	nodes, err := s.Nodes(t.Context())
	st.Must(t, err)
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return strings.Join(names, " ")
}

// fitting names the nodes on which Nomad would place a container.
func fitting(t *testing.T, s *Scheduler) string {
	t.Helper()
	var names []string
	for _, node := range []string{"n1", "n2"} {
		job := s.newJob(scheduler.Job{Name: "plan", Command: "/bin/true"})
		_, added, err := compare(job, []scheduler.Container{pinned("a", node, 1, 128)})
		st.Must(t, err)
		err = s.plan(t.Context(), revise(job, added), added)
		if _, noRoom := errors.AsType[*scheduler.NoRoomError](err); !noRoom {
			st.Must(t, err)
			names = append(names, node)
		}
	}
	return strings.Join(names, " ")
}

func (c secure) nodesAgreesWithNomadOnConstraints(t *testing.T) {
	config := c.operator
	config.NodePool = api.NodePoolAll
	for constraint, want := range map[Constraint]string{
		{"${meta.rack}", "", "9"}:                     "n1",
		{"meta.rack", "!=", "9"}:                      "n2",
		{"meta.disks", "!=", "tape"}:                  "n1 n2",
		{"meta.rack", "<", "10"}:                      "n1",
		{"meta.rack", "<=", "10"}:                     "n1 n2",
		{"meta.rack", ">", "9"}:                       "n2",
		{"node.unique.name", ">=", "n2"}:              "n2",
		{"node.pool", "regexp", "^b"}:                 "n2",
		{"meta.disks", "set_contains", "hdd,ssd"}:     "n1",
		{"meta.disks", "set_contains", "hdd,tape"}:    "",
		{"meta.disks", "set_contains_any", "hdd,lto"}: "n1",
		{"meta.disks", "is_set", ""}:                  "n1",
		{"meta.disks", "is_not_set", ""}:              "n2",
		{"attr.kernel.name", "=", "plan9"}:            "",
	} {
		config.Constraints = []Constraint{constraint}
		s := connect(t, config)
		if listed, placed := nodeNames(t, s), fitting(t, s); listed != want || placed != want {
			t.Errorf("%v: Nodes gives %q and Nomad %q, want %q", constraint, listed, placed, want)
		}
	}

	config.Constraints = []Constraint{{Attribute: "meta.rack", Value: "9"}}
	s := connect(t, config)
	nodeNames(t, s)
	node, err := c.Node(t.Context(), "n2")
	st.Must(t, err)
	_, err = c.API().Nodes().Meta().Apply(&api.NodeMetaApplyRequest{NodeID: node.ID, Meta: map[string]*string{"rack": new("9")}}, nil)
	st.Must(t, err)
	st.Eventually(t, "a node's new metadata counts", func() bool { return nodeNames(t, s) == "n1 n2" })

	config.Platform = "plan9/arm64"
	s = connect(t, config)
	st.WantNoRoom(t, s.Submit(t.Context(), st.NewJob(t, s, st.Small("a")).Job), "a", "platform")
	if names := nodeNames(t, s); names != "" {
		t.Errorf("the nodes of another platform are %s", names)
	}
}

// No node here has these drivers, so a job that Nomad accepts fails for that alone, and nothing is downloaded.
func (c secure) nomadAcceptsTheJobOfEveryDriver(t *testing.T) {
	for _, driver := range []string{DriverExec, DriverDocker} {
		for _, key := range []string{"key", ""} {
			config := c.operator
			config.Driver = driver
			s := connect(t, config)
			j := st.NewJob(t, s, st.Small("a"))
			j.Command, j.Labels = "", map[string]string{"topology": "words"}
			j.Download = &scheduler.Download{
				Endpoint: "http://127.0.0.1:1", Region: "eu-west-1", Bucket: "b", Key: "k",
				SHA256: strings.Repeat("0", 64), AccessKey: key, SecretKey: key,
			}
			st.WantNoRoom(t, s.Submit(t.Context(), j.Job), "a", "without a healthy "+driver+" driver")
		}
	}
}

func (c secure) drainingNodeIsLeftOut(t *testing.T) {
	s := connect(t, c.operator)
	j := st.NewJob(t, s, st.Small("a")).Submit()
	first := j.Running("a")
	st.Must(t, c.Drain(t.Context(), "n1"))
	if names := nodeNames(t, s); names != "" {
		t.Errorf("during the drain the nodes are %s", names)
	}
	st.Eventually(t, "the container has left", func() bool { return j.Terminated(first) })
	st.Must(t, c.Undrain(t.Context(), "n1"))
	if j.Running("a", first); nodeNames(t, s) != "n1" {
		t.Error("the node is not back")
	}
}
