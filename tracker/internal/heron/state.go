package heron

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"

	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/control"
)

func (s *subject) info() object {
	logical := s.logicalPlan()
	for _, spout := range logical["spouts"].(object) { // here Heron has other names for these
		spout := spout.(object)
		spout["type"], spout["source"], spout["version"] = spout["spout_type"], spout["spout_source"], "NA"
	}
	return object{
		"name": s.Name, "id": s.topologyID(),
		"logical_plan": logical, "packing_plan": s.packingPlan(), "physical_plan": s.physicalPlan(),
		"metadata": metadata(&s.Topology), "execution_state": executionState(&s.Topology), "runtime_state": s.runtimeState(),
		"scheduler_location": s.schedulerLocation(), "tmaster_location": s.masterLocation(),
	}
}

func (s *subject) topologyID() string { return s.Name + "-" + s.Submission }

func metadata(t *fleet.Topology) object {
	return object{
		"cluster": t.Cluster, "role": t.Role, "environ": t.Env, "jobname": t.Name,
		"submission_time": max(t.Status.Submitted.Unix(), 0), "submission_user": "",
		"release_username": "", "release_tag": "", "release_version": t.Version, "viz": "",
	}
}

func presence(t *fleet.Topology) object {
	_, master := masterOf(t)
	return object{"has_physical_plan": len(t.Components) > 0, "has_tmaster_location": master, "has_scheduler_location": true}
}

func executionState(t *fleet.Topology) object {
	state := metadata(t)
	maps.Copy(state, presence(t))
	state["status"] = cmp.Or(map[control.State]string{
		control.Running: "Running", control.Paused: "Paused", control.Finished: "Killed", control.Failed: "Killed",
	}[t.Status.State], "Unknown")
	if t.Health == fleet.Unknown {
		state["status"] = "Unknown"
	}
	return state
}

func (s *subject) runtimeState() object {
	state, stmgrs := presence(&s.Topology), object{}
	for _, c := range workers(&s.Topology) {
		stmgrs[stmgrID(c.ID)] = object{"is_registered": c.Addr != "" && !s.Stale}
	}
	state["stmgrs"], state["topology_version"] = stmgrs, s.Submission
	return state
}

func (s *subject) schedulerLocation() object {
	location, config := object{"name": s.Name, "http_endpoint": nil, "job_page_link": nil}, s.client.Config
	if nomad, err := url.Parse(config.Nomad.Address); err == nil && config.Scheduler == cluster.SchedulerNomad && nomad.Host != "" {
		nomad.User = nil
		job := s.client.Topology(s.Name).Job() + "@" + cmp.Or(config.Nomad.Namespace, "default")
		location["http_endpoint"], location["job_page_link"] = nomad.String(), nomad.JoinPath("ui", "jobs", job).String()
	}
	return location
}

func (s *subject) masterLocation() object {
	location := object{"name": nil, "id": nil, "host": nil, "controller_port": nil, "master_port": nil, "stats_port": nil}
	if master, ok := masterOf(&s.Topology); ok {
		location["name"], location["id"] = s.Name, s.topologyID()
		location["host"], location["master_port"] = splitAddr(master.Addr)
	}
	return location
}

func masterOf(t *fleet.Topology) (control.ContainerDetail, bool) {
	master, ok := t.Container(0)
	return master, ok && !t.Stale
}

func workers(t *fleet.Topology) []control.ContainerDetail {
	return slices.DeleteFunc(slices.Clone(t.Containers), func(c control.ContainerDetail) bool { return c.ID == 0 })
}

// splitAddr gives nothing for a container that has yet to start.
func splitAddr(addr string) (host string, port int) {
	host, number, _ := net.SplitHostPort(addr)
	port, _ = strconv.Atoi(number)
	return host, port
}
