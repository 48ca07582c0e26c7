package devcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/nomad/api"
)

// NomadOptions sizes a cluster. The resources are what each client claims to have, whatever the machine has.
type NomadOptions struct {
	Clients  int // named n1, n2 and so on; 3 by default
	CPUMHz   int // 64,000 by default
	MemoryMB int // 16,384 by default

	// Secure turns on ACLs, and TLS that wants a certificate of every caller. egret then needs [Nomad.Env].
	Secure bool
	// HeartbeatGrace is how long the server waits for a silent node. The default, a minute, suits a busy machine.
	HeartbeatGrace time.Duration
	// Exec adds the driver exec, which needs root.
	Exec   bool
	Region string // global by default
	// ClientSettings has, by a client's name, more lines for its client block, such as node_pool = "big".
	ClientSettings map[string]string
}

// A Nomad is one server and its clients, which run raw_exec tasks in the datacenter dc1. Its methods must not be
// called concurrently.
type Nomad struct {
	Address string // the server's URL

	// Only a secure cluster has these. Tokens has the key Management, and one for each policy in deploy/nomad/acl.
	TLS    CertificateFiles
	Tokens map[string]string

	program string
	data    string
	server  *agent
	clients []*agent
}

// StartNomad starts a cluster in dir and waits until every client can run tasks. ctx bounds the start only.
func StartNomad(ctx context.Context, dir string, options NomadOptions) (*Nomad, error) {
	if min(options.Clients, options.CPUMHz, options.MemoryMB) < 0 {
		return nil, fmt.Errorf("a Nomad cluster cannot have a negative size: %+v", options)
	}
	options.Clients = cmp.Or(options.Clients, 3)
	options.CPUMHz = cmp.Or(options.CPUMHz, 64000)
	options.MemoryMB = cmp.Or(options.MemoryMB, 16384)
	options.HeartbeatGrace = cmp.Or(options.HeartbeatGrace, time.Minute)
	options.Region = cmp.Or(options.Region, "global")

	program, err := exec.LookPath("nomad")
	if err != nil {
		return nil, fmt.Errorf("nomad is %w; put it on PATH (`make tools` installs it in .tools/bin)", ErrNotInstalled)
	}
	data, err := filepath.Abs(filepath.Join(dir, "nomad"))
	if err != nil {
		return nil, err
	}
	if err := claim(data); err != nil {
		return nil, err
	}
	n := &Nomad{program: program, data: data}
	if err = n.configure(options); err == nil {
		err = n.StartServer(ctx)
	}
	if err == nil && options.Secure {
		err = n.applyPolicies(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.stopAgents())
	}
	return n, nil
}

func (n *Nomad) configure(options NomadOptions) (err error) {
	if options.Secure {
		// Nomad's agents know each other by these names.
		if n.TLS, err = issueCertificate(n.data, "server."+options.Region+".nomad", "client."+options.Region+".nomad"); err != nil {
			return err
		}
	}
	shared := fmt.Sprintf("region = %q\n", options.Region) + security(n.TLS)
	if n.server, err = newAgent(n.data, "server", n.TLS); err != nil {
		return err
	}
	n.Address = n.server.httpAddress()
	for i := range options.Clients {
		client, err := newAgent(n.data, fmt.Sprintf("n%d", i+1), n.TLS)
		if err != nil {
			return err
		}
		n.clients = append(n.clients, client)
		if err := client.configure(shared + client.clientRole(n.server, options)); err != nil {
			return err
		}
	}
	return n.server.configure(shared + serverRole(options))
}

// StopServer kills the server and keeps its data. The clients and their tasks keep running.
func (n *Nomad) StopServer() { n.server.process.kill() }

// StartServer starts a stopped server and killed clients again, with their addresses and data, and waits until all
// clients are back.
func (n *Nomad) StartServer(ctx context.Context) error {
	if err := n.startAgents(ctx); err != nil {
		return err
	}
	for _, client := range n.clients {
		ready := func(ctx context.Context) error { return n.clientReady(ctx, client.name) }
		if err := client.process.await(ctx, ready); err != nil {
			return err
		}
	}
	return nil
}

func (n *Nomad) startAgents(ctx context.Context) error {
	if err := n.startServer(ctx); err != nil {
		return err
	}
	for _, client := range n.clients {
		if err := client.start(n.program); err != nil {
			return err
		}
	}
	return nil
}

// startServer waits for a leader and also for its keyring, which comes a little later. A client that tries to
// register before then is refused, and waits up to 30 s before it tries again.
func (n *Nomad) startServer(ctx context.Context) error {
	if err := n.server.start(n.program); err != nil {
		return err
	}
	return n.server.process.await(ctx, func(ctx context.Context) error {
		if err := n.bootstrap(ctx); err != nil {
			return err
		}
		keys, _, err := n.server.api.Keyring().List(query(ctx))
		if err == nil && len(keys) == 0 {
			return errors.New("it has no keyring")
		}
		return err
	})
}

func (n *Nomad) clientReady(ctx context.Context, name string) error {
	node, err := n.Node(ctx, name)
	if err != nil {
		return err
	}
	if node.Status != api.NodeStatusReady {
		return fmt.Errorf("it is %s", node.Status)
	}
	if driver := node.Drivers["raw_exec"]; driver == nil || !driver.Healthy {
		return errors.New("its raw_exec driver is not healthy")
	}
	// A restarted server remembers its clients as ready. Only a call through it shows that one is connected.
	_, err = n.server.api.Nodes().Stats(node.ID, query(ctx))
	return err
}

// Close kills all tasks, stops the agents and removes their data. Later calls do nothing.
func (n *Nomad) Close() error {
	if n.server == nil {
		return nil
	}
	return errors.Join(n.endTasks(context.Background()), n.stopAgents())
}

// endTasks goes through Nomad, because tasks outlive their agents, and as root an allocation keeps its tmpfs mounts
// until it is collected.
func (n *Nomad) endTasks(ctx context.Context) error {
	if err := n.startAgents(ctx); err != nil {
		return err
	}
	return n.server.process.await(ctx, func(ctx context.Context) error {
		if err := n.stopJobs(ctx); err != nil {
			return err
		}
		if err := n.killAllocations(ctx); err != nil {
			return err
		}
		return n.collectAllocations(ctx)
	})
}

func (n *Nomad) stopJobs(ctx context.Context) error {
	jobs, _, err := n.server.api.Jobs().List(query(ctx))
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if !job.Stop {
			in := (&api.WriteOptions{Namespace: job.Namespace}).WithContext(ctx)
			options := &api.DeregisterOptions{NoShutdownDelay: true}
			if _, _, err := n.server.api.Jobs().DeregisterOpts(job.ID, options, in); err != nil {
				return err
			}
		}
	}
	return nil
}

// killAllocations cuts kill_timeout short. It fails while any allocation has yet to end.
func (n *Nomad) killAllocations(ctx context.Context) error {
	allocations, _, err := n.server.api.Allocations().List(query(ctx))
	for _, a := range allocations {
		if a.ClientStatus == api.AllocClientStatusPending || a.ClientStatus == api.AllocClientStatusRunning {
			q := query(ctx)
			q.Namespace = a.Namespace
			signalErr := n.server.api.Allocations().Signal(&api.Allocation{ID: a.ID}, q, "", "SIGKILL")
			err = errors.Join(fmt.Errorf("allocation %s is %s", a.Name, a.ClientStatus), signalErr)
		}
	}
	return err
}

// collectAllocations fails while any allocation still has a folder.
func (n *Nomad) collectAllocations(ctx context.Context) (err error) {
	for _, client := range n.clients {
		left, _ := os.ReadDir(filepath.Join(client.data, "alloc")) // missing until a client has run
		if len(left) > 0 {
			_, collectErr := client.api.Raw().Query("/v1/client/gc", nil, query(ctx))
			err = errors.Join(fmt.Errorf("%s still has allocation %s", client.name, left[0].Name()), collectErr)
		}
	}
	return err
}

func (n *Nomad) stopAgents() error {
	for _, client := range n.clients {
		client.close()
	}
	if n.server != nil {
		n.server.close()
	}
	n.server, n.clients = nil, nil
	return os.RemoveAll(n.data)
}

func write(ctx context.Context) *api.WriteOptions { return new(api.WriteOptions).WithContext(ctx) }

func query(ctx context.Context) *api.QueryOptions {
	return (&api.QueryOptions{Namespace: api.AllNamespacesNamespace}).WithContext(ctx)
}
