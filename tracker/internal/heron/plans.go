package heron

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
)

// config has the topology's own keys, and those of Heron's that scripts read.
func (s *subject) config() object {
	config := object{
		"topology.name":   s.Name,
		"topology.stmgrs": strconv.Itoa(len(workers(&s.Topology))),
		"topology.reliability.mode": map[plan.Guarantee]string{
			plan.AtMostOnce: "ATMOST_ONCE", plan.AtLeastOnce: "ATLEAST_ONCE", plan.EffectivelyOnce: "EFFECTIVELY_ONCE",
		}[s.Status.Guarantee],
	}
	for key, value := range s.Config {
		if !strings.Contains(key, ":") {
			config[key] = value
		}
	}
	return config
}

func (s *subject) componentConfig(c control.ComponentDetail) object {
	config := object{"topology.component.parallelism": strconv.Itoa(len(c.Instances))}
	for key, value := range s.Config {
		if own, ok := strings.CutPrefix(key, c.Name+":"); ok {
			config[own] = value
		}
	}
	return config
}

func (s *subject) inputs(component string) []control.Edge {
	return slices.DeleteFunc(slices.Clone(s.Edges), func(e control.Edge) bool { return e.To != component })
}

func (s *subject) logicalPlan() object {
	spouts, bolts, depth, stages := object{}, object{}, map[string]int{}, 0
	for _, c := range s.Components {
		inputs, outputs, sources := []object{}, []object{}, []string{}
		for _, stream := range c.Outputs {
			outputs = append(outputs, object{"stream_name": stream})
		}
		depth[c.Name] = 1
		for _, e := range s.inputs(c.Name) {
			inputs = append(inputs, object{"component_name": e.From, "stream_name": e.Stream, "grouping": grouping(e.Grouping)})
			sources, depth[c.Name] = append(sources, e.From), max(depth[c.Name], depth[e.From]+1)
		}
		if stages = max(stages, depth[c.Name]); c.IsSpout() {
			spouts[c.Name] = object{"config": s.componentConfig(c), "outputs": outputs, "spout_type": "default", "spout_source": "NA"}
		} else {
			bolts[c.Name] = object{"config": s.componentConfig(c), "outputs": outputs, "inputs": inputs, "inputComponents": sources}
		}
	}
	return object{"stages": stages, "spouts": spouts, "bolts": bolts}
}

func grouping(g plan.Grouping) string {
	return cmp.Or(map[plan.Grouping]string{plan.Global: "LOWEST", plan.LocalOrShuffle: "SHUFFLE"}[g], strings.ToUpper(string(g)))
}

func (s *subject) packingPlan() object {
	resources := func(r plan.Resources) object { return object{"cpu": r.CPU, "ram": r.Memory, "disk": 0} }
	placed := map[int][]object{}
	for _, c := range s.Components {
		for _, in := range c.Instances {
			placed[in.Container] = append(placed[in.Container], object{
				"component_name": c.Name, "task_id": in.Task, "component_index": in.Index, "instance_resources": resources(c.Resources),
			})
		}
	}
	containers := []object{}
	for _, c := range workers(&s.Topology) {
		containers = append(containers, object{
			"id": c.ID, "instances": append([]object{}, placed[c.ID]...),
			"required_resources": resources(c.Reserved), "scheduled_resources": resources(c.Reserved),
		})
	}
	return object{"id": s.topologyID() + "-" + strconv.Itoa(s.Status.Epoch), "container_plans": containers}
}

func (s *subject) physicalPlan() object {
	instances, spouts, bolts, placed := object{}, object{}, object{}, map[int][]string{}
	for _, c := range s.Components {
		ids := []string{}
		for _, in := range instancesOf(c) {
			instances[in.id] = object{"id": in.id, "name": c.Name, "stmgrId": stmgrID(in.Container), "logfile": logPath(in.id)}
			ids, placed[in.Container] = append(ids, in.id), append(placed[in.Container], in.id)
		}
		if c.IsSpout() {
			spouts[c.Name] = ids
		} else {
			bolts[c.Name] = ids
		}
	}
	stmgrs, groups := object{}, object{}
	for _, c := range workers(&s.Topology) {
		host, port := splitAddr(c.Addr)
		ids := append([]string{}, placed[c.ID]...)
		groups["container_"+strconv.Itoa(c.ID)] = ids
		stmgrs[stmgrID(c.ID)] = object{
			"id": stmgrID(c.ID), "host": host, "port": port, "pid": c.PID, "instance_ids": ids,
			"logfiles": logFolder, "shell_port": nil, "cwd": nil, "joburl": nil,
		}
	}
	return object{
		"instances": instances, "instance_groups": groups, "stmgrs": stmgrs, "spouts": spouts, "bolts": bolts, "config": s.config(),
	}
}
