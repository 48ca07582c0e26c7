package tracker

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/tracker/internal/web"
)

// probed names the instance that a reply is about.
type probed struct {
	Instance  string `json:"instance"`
	Container int    `json:"container"`
}

func (t *Tracker) locate(r *http.Request, s subject, instance string) (probed, error) {
	topology, err := t.fleet.Topology(r.Context(), s.ID)
	if err != nil {
		return probed{}, err
	}
	in, found := topology.Instance(instance)
	if !found {
		return probed{}, s.lacks(instance)
	}
	return probed{in.Name, in.Container}, nil
}

type stack struct {
	probed
	Text string `json:"text"`
}

func (t *Tracker) stack(r *http.Request, s subject) (any, error) {
	in, err := t.locate(r, s, r.PathValue("instance"))
	if err != nil {
		return nil, err
	}
	text, err := s.client.Stack(r.Context(), s.Name, in.Container, in.Instance)
	return stack{in, text}, err
}

type cpuProfile struct {
	probed
	Seconds    int         `json:"seconds"`
	CPUSeconds float64     `json:"cpu_seconds"`
	Functions  []*function `json:"functions"` // the costliest first
}

type function struct {
	Name         string  `json:"name"`
	File         string  `json:"file"`
	SelfSeconds  float64 `json:"self_seconds"`
	TotalSeconds float64 `json:"total_seconds"` // with all that it calls
}

func (t *Tracker) profile(r *http.Request, s subject) (any, error) {
	seconds, err := web.Int(r, "seconds", 5, 1, int(control.MaxProfile.Seconds()))
	if err != nil {
		return nil, err
	}
	format := cmp.Or(r.FormValue("format"), "json")
	if format != "json" && format != "pprof" {
		return nil, web.BadRequest("format is %q; write json or pprof", format)
	}
	in, err := t.locate(r, s, r.PathValue("instance"))
	if err != nil {
		return nil, err
	}
	data, err := s.client.Profile(r.Context(), s.Name, in.Container, in.Instance, time.Duration(seconds)*time.Second)
	if err != nil {
		return nil, err
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, fmt.Errorf("the profile of container %d cannot be read: %w", in.Container, err)
	}
	p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool { return !slices.Contains(s.Label[control.ProfileLabel], in.Instance) })
	if format == "pprof" {
		var file bytes.Buffer
		err := p.Compact().Write(&file)
		return web.File{Name: s.Name + "-" + in.Instance + ".pprof", Data: file.Bytes()}, err
	}
	result := cpuProfile{probed: in, Seconds: seconds}
	result.Functions, result.CPUSeconds = costliest(p)
	return result, nil
}

// costliest adds up a CPU profile's samples by function.
func costliest(p *profile.Profile) (functions []*function, total float64) {
	const most = 100
	byName := map[string]*function{}
	for _, sample := range p.Sample {
		seconds := time.Duration(sample.Value[len(sample.Value)-1]).Seconds()
		total += seconds
		seen := map[*function]bool{} // a function that calls itself counts once
		for _, location := range sample.Location {
			for _, line := range location.Line { // innermost first, like the locations
				f := cmp.Or(byName[line.Function.Name], &function{Name: line.Function.Name, File: line.Function.Filename})
				if len(seen) == 0 {
					f.SelfSeconds += seconds
				}
				if !seen[f] {
					f.TotalSeconds += seconds
				}
				byName[f.Name], seen[f] = f, true
			}
		}
	}
	functions = slices.AppendSeq([]*function{}, maps.Values(byName))
	slices.SortFunc(functions, func(a, b *function) int {
		return cmp.Or(cmp.Compare(b.SelfSeconds, a.SelfSeconds), cmp.Compare(b.TotalSeconds, a.TotalSeconds), cmp.Compare(a.Name, b.Name))
	})
	return functions[:min(len(functions), most)], total
}
