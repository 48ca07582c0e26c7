package devcluster

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"
)

// API gives a client of the server with every right. The cluster closes it.
func (n *Nomad) API() *api.Client { return n.server.api }

// Drain begins to drain a node, with a deadline of an hour as `nomad node drain` has. It does not wait.
func (n *Nomad) Drain(ctx context.Context, node string) error {
	return n.setDrain(ctx, node, &api.DrainOptions{DrainSpec: &api.DrainSpec{Deadline: time.Hour}})
}

// Undrain ends a node's drain, if it has not ended, and makes it eligible again.
func (n *Nomad) Undrain(ctx context.Context, node string) error {
	return n.setDrain(ctx, node, &api.DrainOptions{MarkEligible: true})
}

func (n *Nomad) setDrain(ctx context.Context, name string, options *api.DrainOptions) error {
	node, err := n.Node(ctx, name)
	if err == nil {
		_, err = n.API().Nodes().UpdateDrainOpts(node.ID, options, write(ctx))
	}
	return err
}

// Node gives the server's view of a client.
func (n *Nomad) Node(ctx context.Context, name string) (*api.NodeListStub, error) {
	nodes, _, err := n.API().Nodes().List(query(ctx))
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(nodes, func(node *api.NodeListStub) bool { return node.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("no node %s has registered", name)
	}
	return nodes[i], nil
}

// KillClient is the death of a machine: the node's agent and all its tasks get SIGKILL. The server gives the node up
// after NomadOptions.HeartbeatGrace. StartServer brings it back.
func (n *Nomad) KillClient(ctx context.Context, node string) error {
	i := slices.IndexFunc(n.clients, func(a *agent) bool { return a.name == node })
	if i < 0 || !n.clients[i].process.running() {
		return fmt.Errorf("no client %s is running", node)
	}
	agent := n.clients[i].process
	defer agent.kill()
	// Frozen, the agent neither starts a task that would be missed nor reports the end of one.
	if err := agent.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	doomed, err := descendants(ctx, agent.cmd.Process.Pid)
	for _, pid := range doomed {
		_ = syscall.Kill(pid, syscall.SIGKILL) // fails only if it has just exited
	}
	return err
}

// descendants lists the processes below one, parents first.
func descendants(ctx context.Context, root int) ([]int, error) {
	table, err := exec.CommandContext(ctx, "ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	if err != nil {
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	children := make(map[int][]int)
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		if _, err := fmt.Sscan(line, &pid, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	all := children[root]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
	}
	return all, nil
}
