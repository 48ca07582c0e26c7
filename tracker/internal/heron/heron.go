// Package heron owns the routes of Apache Heron's tracker, in the form that they had in 0.16 and 0.17, so that
// scripts that were written for it keep working. docs/tracker.md lists what differs.
package heron

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/yamlfile"
	"github.com/egret-stream/egret/tracker/internal/web"
)

// An object is one of Heron's JSON objects. The field names are Heron's, and so appear where they are filled in.
type object = map[string]any

// Routes gives all of them.
func Routes(f *fleet.Fleet) []web.Route {
	routes := []web.Route{
		route(f, "/clusters", func(*request) (any, error) { return f.Clusters(), nil }),
		route(f, "/machines", (*request).machines),
		route(f, "/topologies", (*request).topologies),
		route(f, "/topologies/states", (*request).states),
	}
	describing := func(describe func(*subject) object) func(*subject) (any, error) {
		return func(s *subject) (any, error) { return describe(s), nil }
	}
	for name, answer := range map[string]func(*subject) (any, error){
		"info":                  describing((*subject).info),
		"config":                describing((*subject).config),
		"logicalplan":           describing((*subject).logicalPlan),
		"packingplan":           describing((*subject).packingPlan),
		"physicalplan":          describing((*subject).physicalPlan),
		"metadata":              describing(func(s *subject) object { return metadata(&s.Topology) }),
		"executionstate":        describing(func(s *subject) object { return executionState(&s.Topology) }),
		"runtimestate":          describing((*subject).runtimeState),
		"schedulerlocation":     describing((*subject).schedulerLocation),
		"metrics":               (*subject).metrics,
		"metricstimeline":       (*subject).metricsTimeline,
		"metricsquery":          (*subject).metricsQuery,
		"exceptions":            (*subject).exceptions,
		"exceptionsummary":      (*subject).exceptionSummary,
		"pid":                   (*subject).pid,
		"jstack":                (*subject).stack,
		"jmap":                  (*subject).heap,
		"histo":                 (*subject).heap,
		"containerfilestats":    (*subject).fileStats,
		"containerfiledata":     (*subject).fileData,
		"containerfiledownload": (*subject).fileDownload,
	} {
		routes = append(routes, route(f, "/topologies/"+name, func(r *request) (any, error) {
			s, err := r.subject()
			if err != nil {
				return nil, err
			}
			return answer(s)
		}))
	}
	return routes
}

type envelope struct {
	Status        string  `json:"status"`
	Message       string  `json:"message"`
	ExecutionTime float64 `json:"executiontime"`
	// 0.16 has the first of these, and 0.17.8 the second.
	Version        string `json:"version"`
	TrackerVersion string `json:"tracker_version"`
	Result         any    `json:"result,omitempty"`
}

// route wraps each answer in the envelope. As in Heron, every failure is a 404.
func route(f *fleet.Fleet, path string, answer func(*request) (any, error)) web.Route {
	return web.Route{Pattern: "GET " + path, Handler: func(w http.ResponseWriter, r *http.Request) {
		began, asked := time.Now(), &request{Request: r, fleet: f}
		var result any
		err := r.ParseForm()
		if err == nil {
			result, err = answer(asked)
		}
		reply := envelope{ExecutionTime: time.Since(began).Seconds(), Version: launch.Version(), TrackerVersion: launch.Version()}
		if file, download := result.(web.File); err != nil {
			reply.Status, reply.Message = "failure", err.Error()
			web.Reply(w, http.StatusNotFound, reply)
		} else if download {
			web.Reply(w, http.StatusOK, file)
		} else {
			reply.Status, reply.Message, reply.Result = "success", strings.Join(asked.notes, "; "), result
			web.Reply(w, http.StatusOK, reply)
		}
	}}
}

type request struct {
	*http.Request
	fleet *fleet.Fleet
	notes []string // what a successful answer lacks, for the envelope's message
}

func (r *request) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// require fails unless all of the parameters are given.
func (r *request) require(names ...string) error {
	for _, name := range names {
		if r.FormValue(name) == "" {
			return fmt.Errorf("the parameter %s is missing", name)
		}
	}
	return nil
}

// allows reports whether a parameter that may be repeated has a value, or is not given at all.
func (r *request) allows(name, value string) bool {
	given := slices.DeleteFunc(slices.Clone(r.Form[name]), func(v string) bool { return v == "" })
	return len(given) == 0 || slices.Contains(given, value)
}

// selected lists the topologies that the request's filters allow.
func (r *request) selected() []fleet.ID {
	ids, clusters := r.fleet.List(r.Context())
	for _, c := range clusters {
		if c.Error != "" && r.allows("cluster", c.Name) {
			r.notef("the topologies of cluster %s cannot be listed: %s", c.Name, c.Error)
		}
	}
	return slices.DeleteFunc(ids, func(id fleet.ID) bool {
		return !r.allows("cluster", id.Cluster) || !r.allows("role", id.Role) || !r.allows("environ", id.Env) || !r.allows("topology", id.Name)
	})
}

// A subject is a request about one topology.
type subject struct {
	*request
	fleet.Topology
	client *admin.Client
}

func (r *request) subject() (s *subject, err error) {
	if err := r.require("cluster", "environ", "topology"); err != nil {
		return nil, err
	}
	id := fleet.ID{Cluster: r.FormValue("cluster"), Role: r.FormValue("role"), Env: r.FormValue("environ"), Name: r.FormValue("topology")}
	if id.Role == "" {
		switch found := r.selected(); len(found) {
		case 0:
			id.Role = "default"
		case 1:
			id = found[0]
		default:
			return nil, fmt.Errorf("both %s and %s have that name; add the parameter role", found[0], found[1])
		}
	}
	s = &subject{request: r}
	if s.client, err = r.fleet.Client(r.Context(), id); err != nil {
		return nil, err
	}
	if s.Topology, err = r.fleet.Topology(r.Context(), id); s.Stale {
		r.notef("the master does not answer, so this may be out of date")
	}
	return s, err
}

// within bounds the time that is left to the request.
func (s *subject) within(d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.Context(), d)
}

func (s *subject) component(name string) (control.ComponentDetail, error) {
	c, ok := s.Component(name)
	if !ok {
		return c, fmt.Errorf("%s has no component %q%s", s.Name, name, yamlfile.Suggest(name, s.Status.Order))
	}
	return c, nil
}

// An instance is one with both of its names.
type instance struct {
	control.Instance
	component string
	id        string // as Heron would call it
}

func instancesOf(c control.ComponentDetail) []instance {
	all := make([]instance, len(c.Instances))
	for i, in := range c.Instances {
		all[i] = instance{in, c.Name, fmt.Sprintf("container_%d_%s_%d", in.Container, c.Name, in.Task)}
	}
	return all
}

func (s *subject) instances() (all []instance) {
	for _, c := range s.Components {
		all = append(all, instancesOf(c)...)
	}
	return all
}

// instance finds one by either name.
func (s *subject) instance(name string) (instance, error) {
	all := s.instances()
	if i := slices.IndexFunc(all, func(in instance) bool { return in.id == name || in.Name == name }); i >= 0 {
		return all[i], nil
	}
	return instance{}, fmt.Errorf("%s has no instance %q; physicalplan lists those that it has", s.Name, name)
}

// heronID gives Heron's name for an instance, and any other name as it is.
func (s *subject) heronID(name string) string {
	in, _ := s.instance(name)
	return cmp.Or(in.id, name)
}

func stmgrID(container int) string { return "stmgr-" + strconv.Itoa(container) }
