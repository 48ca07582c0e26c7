// Package tracker serves what the topologies of some clusters are doing, and changes nothing. It has three HTTP APIs:
// Egret's own, Heron's, and Prometheus's. openapi.yaml describes them.
package tracker

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/tracker/internal/guard"
	"github.com/egret-stream/egret/tracker/internal/heron"
	"github.com/egret-stream/egret/tracker/internal/prom"
	"github.com/egret-stream/egret/tracker/internal/web"
)

const (
	maxRequestBytes = 64 << 10 // of the header, and of the body
	requestTimeout  = time.Minute
	healthPath      = "/health"
)

// ErrNoToken is wrapped by the error for serving beyond loopback without a token.
var ErrNoToken = guard.ErrNoToken

// Config sets up a Tracker.
type Config struct {
	Clusters []string     // by name; none means all that are configured
	Token    string       // that every request must then bring; it may be empty only on loopback
	UI       http.Handler // for the paths that no API has; may be nil
}

// A Tracker is safe for concurrent use.
type Tracker struct {
	config Config
	fleet  *fleet.Fleet
}

// New makes a Tracker, which the caller closes. It contacts no server.
func New(config Config) *Tracker {
	return &Tracker{config: config, fleet: fleet.New(config.Clusters)}
}

// Close ends the connections to the clusters, once all other calls have returned.
func (t *Tracker) Close() error { return t.fleet.Close() }

// Check returns the error with which Serve would refuse to serve at an address, if it would.
func (t *Tracker) Check(addr net.Addr) error {
	_, err := guard.New(addr, t.config.Token)
	return err
}

// Serve answers requests until ctx ends, when it returns nil. It closes the listener.
func (t *Tracker) Serve(ctx context.Context, l net.Listener) error {
	g, err := guard.New(l.Addr(), t.config.Token)
	if err != nil {
		return errors.Join(err, l.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	server := &http.Server{
		Handler:        g.Protect(bounded(t.handler()), healthPath),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxRequestBytes, ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, IdleTimeout: 2 * time.Minute,
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	workers.Go(func() {
		t.fleet.Watch(ctx)
		grace, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			server.Close()
		}
	})
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (t *Tracker) routes() []web.Route {
	metrics := prom.New(t.fleet)
	return slices.Concat(t.ownRoutes(), metrics.TopologyRoutes(topologyPath, named), metrics.Routes(), heron.Routes(t.fleet))
}

func (t *Tracker) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range t.routes() {
		mux.Handle(route.Pattern, route.Handler)
	}
	unknown := answering(func(r *http.Request) (any, error) {
		return nil, web.NotFound("there is no route %s; %s lists them", r.URL.Path, openAPIPath)
	})
	mux.Handle("GET /api/", unknown)
	mux.Handle("GET /topologies/", unknown)
	if t.config.UI != nil {
		mux.Handle("GET /", t.config.UI)
	} else {
		mux.Handle("GET /", unknown)
		mux.Handle("GET /{$}", http.RedirectHandler("/topologies", http.StatusFound)) // as Heron's does
	}
	return mux
}

// bounded limits each request's size and time.
func bounded(next http.Handler) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	}), maxRequestBytes)
}
