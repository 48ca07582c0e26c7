// Package fleet owns what the tracker and the terminal's live views know of some clusters: which topologies they have,
// and how each stands, or last stood if its master is away.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// AtOnce is how many topologies one request asks at a time.
const AtOnce = 32

// scopeName is what a role or an environment can be called.
var scopeName = regexp.MustCompile(`^[\w-]{1,63}$`)

// An ID is the full name of a topology.
type ID struct {
	Cluster string `json:"cluster"`
	Role    string `json:"role"`
	Env     string `json:"env"`
	Name    string `json:"name"`
}

func (id ID) String() string { return id.Cluster + "/" + id.Role + "/" + id.Env + "/" + id.Name }

// A Fleet is safe for concurrent use.
type Fleet struct {
	only    []string
	readers readers
	stop    context.CancelFunc

	mu    sync.Mutex
	sites map[string]*site
}

// A site is one cluster. Its file is read once, when it first can be.
type site struct {
	name    string
	listing recent[listing]

	mu         sync.Mutex
	client     *admin.Client
	topologies map[ID]*watched
}

type watched struct {
	client *admin.Client
	view   recent[view]
	logs   logs
}

// A listing keeps its topologies through an outage.
type listing struct {
	topologies []ID
	err        error
}

// New gives the fleet of some clusters, or of all that are configured at any time. It contacts no server.
func New(only []string) *Fleet {
	f := &Fleet{only: slices.Compact(slices.Sorted(slices.Values(only))), sites: map[string]*site{}}
	f.readers.ctx, f.stop = context.WithCancel(context.Background())
	return f
}

// Close ends the fleet's connections. No other call may be under way.
func (f *Fleet) Close() (err error) {
	f.stop()
	f.readers.Wait()
	for _, s := range f.sites {
		if s.client != nil {
			err = errors.Join(err, s.client.Close())
		}
	}
	return err
}

// Clusters lists them by name.
func (f *Fleet) Clusters() []string {
	if len(f.only) > 0 {
		return f.only
	}
	return cluster.Names()
}

// Watch looks at every topology now and then until ctx ends, so that there is something to show of one whose master
// has gone before anybody asked.
func (f *Fleet) Watch(ctx context.Context) {
	ticker := time.NewTicker(15 * time.Second)
	defer ticker.Stop()
	for {
		ids, _ := f.List(ctx)
		f.Topologies(ctx, ids)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// A Cluster is one of the fleet's.
type Cluster struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"` // why its topologies cannot be listed
}

// List gives all topologies by name. Of a cluster that does not answer, it gives those that it last had.
func (f *Fleet) List(ctx context.Context) ([]ID, []Cluster) {
	names := f.Clusters()
	ids, clusters := make([][]ID, len(names)), make([]Cluster, len(names))
	var listers sync.WaitGroup
	for i, name := range names {
		listers.Go(func() {
			l, err := f.site(name).listing.get(ctx, &f.readers)
			ids[i], clusters[i].Name = l.topologies, name
			if err := errors.Join(err, l.err); err != nil {
				clusters[i].Error = err.Error()
			}
		})
	}
	listers.Wait()
	return slices.Concat(ids...), clusters
}

// Topologies describes several at once. It leaves out those that have been killed meanwhile.
func (f *Fleet) Topologies(ctx context.Context, ids []ID) []Topology {
	all := make([]Topology, len(ids))
	var group errgroup.Group
	group.SetLimit(AtOnce)
	for i, id := range ids {
		group.Go(func() (err error) {
			if all[i], err = f.Topology(ctx, id); err != nil && !errors.Is(err, admin.ErrNotFound) {
				all[i] = unanswered(id, nil, err).Topology
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	return slices.DeleteFunc(all, func(t Topology) bool { return t.ID == ID{} })
}

// Topology describes one. The result shares memory with others, and must not be changed.
func (f *Fleet) Topology(ctx context.Context, id ID) (Topology, error) {
	w, err := f.watched(ctx, id)
	if err != nil {
		return Topology{}, err
	}
	v, err := w.view.get(ctx, &f.readers)
	return v.at(time.Now()), errors.Join(err, v.err)
}

// Client gives the client for a topology's cluster, role and environment.
func (f *Fleet) Client(ctx context.Context, id ID) (*admin.Client, error) {
	w, err := f.watched(ctx, id)
	if err != nil {
		return nil, err
	}
	return w.client, nil
}

func (f *Fleet) site(name string) *site {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.sites[name]
	if s == nil {
		s = &site{name: name, topologies: map[ID]*watched{}}
		s.listing.read, f.sites[name] = s.list, s
	}
	return s
}

// watched keeps nothing for a name that no topology has, so that requests cannot fill the memory.
func (f *Fleet) watched(ctx context.Context, id ID) (*watched, error) {
	if known := f.Clusters(); !slices.Contains(known, id.Cluster) {
		return nil, fmt.Errorf("%w %s: the tracker has no cluster %q%s", admin.ErrNotFound, id, id.Cluster, yamlfile.Suggest(id.Cluster, known))
	}
	if !scopeName.MatchString(id.Role) || !scopeName.MatchString(id.Env) || plan.CheckName("topology", id.Name) != nil {
		return nil, fmt.Errorf("%w can have the name %q", admin.ErrNotFound, id)
	}
	s := f.site(id.Cluster)
	s.mu.Lock()
	w := s.topologies[id]
	s.mu.Unlock()
	if w != nil {
		return w, nil
	}
	client, err := s.open()
	if err != nil {
		return nil, err
	}
	client = client.In(id.Role, id.Env)
	if _, err := client.Status(ctx, id.Name); err != nil {
		return nil, err
	}
	return s.watch(id, client), nil
}

func (s *site) watch(id ID, client *admin.Client) *watched {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.topologies[id] == nil {
		s.topologies[id] = &watched{client: client, view: recent[view]{
			read: func(ctx context.Context, last view) view {
				detail, err := client.Detail(ctx, id.Name)
				return last.next(id, detail, err)
			},
		}, logs: logs{
			read: func(ctx context.Context, container int, each func(admin.LogLine)) error {
				return client.Logs(ctx, id.Name, admin.LogsRequest{Container: container}, each)
			},
		}}
	}
	return s.topologies[id]
}

func (s *site) open() (_ *admin.Client, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		s.client, err = admin.Open(s.name)
	}
	return s.client, err
}

func (s *site) list(ctx context.Context, last listing) (l listing) {
	client, err := s.open()
	if err != nil {
		return listing{err: err}
	}
	all, err := client.All(ctx)
	if err != nil {
		return listing{last.topologies, err}
	}
	listed := map[ID]bool{}
	for _, t := range all {
		id := ID{s.name, t.Role, t.Env, t.Name}
		s.watch(id, client.In(t.Role, t.Env))
		l.topologies, listed[id] = append(l.topologies, id), true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.topologies, func(id ID, _ *watched) bool { return !listed[id] })
	return l
}
