package tracker

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/scheduler"
	"github.com/egret-stream/egret/tracker/internal/web"
)

const (
	topologyPath = "/api/egret/topologies/{cluster}/{role}/{env}/{name}"
	openAPIPath  = "/api/egret/openapi.json"
)

// ownRoutes gives those of Egret's own API.
func (t *Tracker) ownRoutes() []web.Route {
	below := func(path string, answer func(*http.Request, subject) (any, error)) web.Route {
		return web.Route{Pattern: "GET " + topologyPath + path, Handler: answering(func(r *http.Request) (any, error) {
			id := named(r)
			client, err := t.fleet.Client(r.Context(), id)
			if err != nil {
				return nil, err
			}
			return answer(r, subject{id, client})
		})}
	}
	return []web.Route{
		{Pattern: "GET " + healthPath, Handler: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }},
		{Pattern: "GET " + openAPIPath, Handler: answering(openAPI)},
		{Pattern: "GET /api/egret/topologies", Handler: answering(t.list)},
		below("", func(r *http.Request, s subject) (any, error) { return t.fleet.Topology(r.Context(), s.ID) }),
		below("/journal", func(r *http.Request, s subject) (any, error) { return s.client.Journal(r.Context(), s.Name) }),
		below("/policy", func(r *http.Request, s subject) (any, error) { return s.client.Policy(r.Context(), s.Name) }),
		below("/exceptions", exceptions),
		below("/logs", t.logs),
		below("/instances/{instance}/stack", t.stack),
		below("/instances/{instance}/profile", t.profile),
	}
}

// A subject is the topology that a request is about.
type subject struct {
	fleet.ID
	client *admin.Client
}

func (s subject) lacks(instance string) error {
	return web.NotFound("%s has no instance %q; write a component and an index, such as count-0", s.Name, instance)
}

func named(r *http.Request) fleet.ID {
	return fleet.ID{Cluster: r.PathValue("cluster"), Role: r.PathValue("role"), Env: r.PathValue("env"), Name: r.PathValue("name")}
}

type problem struct {
	Error string `json:"error"`
}

func answering(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch result, err := answer(r); {
		case err == nil:
			web.Reply(w, http.StatusOK, result)
		case errors.Is(err, admin.ErrNotFound), errors.Is(err, admin.ErrNoContainer):
			web.Reply(w, http.StatusNotFound, problem{err.Error()})
		default:
			web.Reply(w, web.Status(err, http.StatusServiceUnavailable), problem{err.Error()})
		}
	}
}

type overview struct {
	Time       time.Time       `json:"time"`
	Clusters   []fleet.Cluster `json:"clusters"`
	Topologies []fleet.Summary `json:"topologies"`
}

func (t *Tracker) list(r *http.Request) (any, error) {
	ids, clusters := t.fleet.List(r.Context())
	rows := []fleet.Summary{}
	for _, topology := range t.fleet.Topologies(r.Context(), ids) {
		rows = append(rows, topology.Summary())
	}
	return overview{time.Now(), clusters, rows}, nil
}

func exceptions(r *http.Request, s subject) (any, error) {
	all, err := s.client.Exceptions(r.Context(), s.Name)
	component, instance := r.FormValue("component"), r.FormValue("instance")
	return slices.DeleteFunc(append([]control.Exception{}, all...), func(e control.Exception) bool {
		return component != "" && e.Component != component || instance != "" && e.Instance != instance
	}), err
}

// A tail is the end of a log, in the scheduler's order.
type tail struct {
	Lines     []logLine `json:"lines"`
	Truncated bool      `json:"truncated"` // there are older lines
	Gone      []int     `json:"gone"`      // the containers whose logs the cluster no longer has
}

type logLine struct {
	Container int    `json:"container"`
	Text      string `json:"text"`
}

func (t *Tracker) logs(r *http.Request, s subject) (any, error) {
	const maxLines, maxLineBytes = 5000, 8 << 10
	lines, err := web.Int(r, "lines", 200, 1, maxLines)
	if err != nil {
		return nil, err
	}
	request := admin.LogsRequest{Instance: r.FormValue("instance")}
	if request.Container, err = web.Int(r, "container", admin.AllContainers, 0, math.MaxInt32); err != nil {
		return nil, err
	}
	if request.Instance != "" {
		topology, err := t.fleet.Topology(r.Context(), s.ID)
		if err != nil {
			return nil, err
		}
		// One that a rescale has removed may have left lines in any container.
		if in, found := topology.Instance(request.Instance); !found && !topology.MayHaveHad(request.Instance) {
			return nil, s.lacks(request.Instance)
		} else if found && request.Container == admin.AllContainers {
			request.Container = in.Container
		}
	} else if request.Container == admin.AllContainers {
		return nil, web.BadRequest("say whose log to read: add instance=NAME, or container=N, of which 0 is the master")
	}
	result := tail{Lines: []logLine{}, Gone: []int{}}
	err = t.fleet.Logs(r.Context(), s.ID, request, func(line admin.LogLine) {
		if line.Gone {
			result.Gone = append(result.Gone, line.Container)
			return
		}
		if len(line.Text) > maxLineBytes {
			line.Text = line.Text[:maxLineBytes] + "…"
		}
		if len(result.Lines) == lines {
			result.Lines, result.Truncated = result.Lines[1:], true
		}
		result.Lines = append(result.Lines, logLine{line.Container, line.Text})
	})
	if errors.Is(err, scheduler.ErrLogsGone) && request.Container != admin.AllContainers {
		result.Gone, err = []int{request.Container}, nil
	}
	return result, err
}
