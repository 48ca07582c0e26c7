package metricsmgr

import (
	"maps"
	"math"
	"slices"
)

// A record is Heron's unit of metrics, and so that of the built-in sinks: all from one instance, without labels.
type record struct {
	component, instance string
	metrics             []metric
}

// A metric's path is its name, and then the values of its other labels, in the order of those labels' names.
type metric struct {
	path  []string
	value float64
}

func (m metric) finite() bool { return !math.IsNaN(m.value) && !math.IsInf(m.value, 0) }

// records splits a report by instance. What belongs to none is the container's.
func (r Report) records() []*record {
	var records []*record
	bySource := map[[2]string]*record{}
	for _, s := range r.Samples {
		source, inSource := [2]string{"__container__", "container-" + r.Container}, []string{"topology", "container", "node"}
		if s.Labels["component"] != "" && s.Labels["task"] != "" {
			source, inSource = [2]string{s.Labels["component"], s.Labels["task"]}, append(inSource, "component", "task")
		}
		if bySource[source] == nil {
			bySource[source] = &record{component: source[0], instance: source[1]}
			records = append(records, bySource[source])
		}
		m := metric{[]string{s.Name}, s.Value}
		for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
			if !slices.Contains(inSource, label) {
				m.path = append(m.path, s.Labels[label])
			}
		}
		bySource[source].metrics = append(bySource[source].metrics, m)
	}
	return records
}

// host stands where Heron has host:port. A container's port is different at each start, and its number is not.
func (r Report) host() string { return r.Node + ":" + r.Container }
