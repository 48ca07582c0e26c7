package heron

import "slices"

func (r *request) topologies() (any, error) {
	tree := object{}
	for _, id := range r.selected() {
		envs := below(tree, id.Cluster, id.Role)
		names, _ := envs[id.Env].([]string)
		envs[id.Env] = append(names, id.Name)
	}
	return tree, nil
}

func (r *request) states() (any, error) {
	tree := object{}
	for _, t := range r.fleet.Topologies(r.Context(), r.selected()) {
		named := below(tree, t.Cluster, t.Env)
		if named[t.Name] != nil {
			r.notef("several roles have a topology %s in %s, and one is shown; add the parameter role", t.Name, t.Env)
		}
		named[t.Name] = executionState(&t)
	}
	return tree, nil
}

func (r *request) machines() (any, error) {
	tree := object{}
	for _, t := range r.fleet.Topologies(r.Context(), r.selected()) {
		named := below(tree, t.Cluster, t.Env)
		others, _ := named[t.Name].([]string) // of another role
		hosts := append([]string{}, others...)
		for _, c := range workers(&t) {
			if host, _ := splitAddr(c.Addr); host != "" {
				hosts = append(hosts, host)
			}
		}
		slices.Sort(hosts)
		named[t.Name] = slices.Compact(hosts)
	}
	return tree, nil
}

// below gives the object at a path, which it makes if need be.
func below(tree object, path ...string) object {
	for _, key := range path {
		if tree[key] == nil {
			tree[key] = object{}
		}
		tree = tree[key].(object)
	}
	return tree
}
