// Package nomad runs jobs on HashiCorp Nomad.
//
// A job is one Nomad service job, and each container is a task group of count 1, so that containers come and go
// without disturbing each other. Everything is kept in the job itself and in its Variables.
// It polls instead of using blocking queries, and only while a call is waiting for something.
package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/scheduler/check"
	"github.com/egret-stream/egret/scheduler"
)

const (
	requestTimeout = 5 * time.Second
	minPoll        = 10 * time.Millisecond
	maxPoll        = 200 * time.Millisecond
)

// Config says which cluster to use, and how. Nomad's usual variables fill in an empty address, region or namespace.
type Config struct {
	Address     string // such as http://127.0.0.1:4646
	Region      string // that of the agent at Address by default
	Namespace   string
	Credentials Credentials

	// These say which nodes may run containers.
	Datacenters []string // all by default; * is a wildcard
	NodePool    string
	Constraints []Constraint
	Platform    string // GOOS/GOARCH; any by default

	Priority int    // Nomad's default is 50
	Driver   string // DriverRawExec by default
	Image    string // for DriverDocker
}

// A Scheduler is a [scheduler.Scheduler] for a Nomad cluster. It is safe for concurrent use.
//
// A Nomad job that Egret did not create is never changed: its name is taken, and otherwise it counts as unknown.
// A job that someone stopped in Nomad counts as killed.
type Scheduler struct {
	config  Config // with the defaults filled in
	client  *api.Client
	address string        // without any password, for messages
	timeout time.Duration // for each request
	details nodeCache
}

var _ scheduler.Scheduler = (*Scheduler)(nil)

// New returns a scheduler. It does not contact Nomad.
func New(config Config) (*Scheduler, error) {
	settings := api.DefaultConfig()
	config.Address = cmp.Or(config.Address, settings.Address)
	config.Region = cmp.Or(config.Region, settings.Region)
	config.Namespace = cmp.Or(config.Namespace, settings.Namespace, api.DefaultNamespace)
	config.Driver, config.Image = cmp.Or(config.Driver, DriverRawExec), cmp.Or(config.Image, defaultImage)
	if len(config.Datacenters) == 0 {
		config.Datacenters = []string{"*"}
	}
	settings.Address, settings.Region, settings.Namespace = config.Address, config.Region, config.Namespace
	config.Credentials.apply(settings)

	address, err := url.Parse(settings.Address)
	if err != nil || address.Scheme != "unix" && (address.Host == "" || !strings.HasPrefix(address.Scheme, "http")) {
		return nil, fmt.Errorf("the Nomad address %q is not valid; write it like http://127.0.0.1:4646",
			settings.Address)
	}
	if settings.Namespace == api.AllNamespacesNamespace {
		return nil, errors.New("the Nomad namespace is *; name one, in the cluster's settings or NOMAD_NAMESPACE")
	}
	for _, c := range config.Constraints {
		if err := c.Check(); err != nil {
			return nil, err
		}
	}
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, fmt.Errorf("set up a client for Nomad at %s: %w", address.Redacted(), err)
	}
	return &Scheduler{config: config, client: client, address: address.Redacted(), timeout: requestTimeout}, nil
}

// Config returns the scheduler's configuration, with the defaults filled in.
func (s *Scheduler) Config() Config { return s.config }

// Close closes idle connections. The scheduler can still be used.
func (s *Scheduler) Close() error {
	s.client.Close()
	return nil
}

// call makes one request under a deadline, and tells a Nomad that is away from one that refuses.
func (s *Scheduler) call(ctx context.Context, needed right, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	err := request(bounded)
	switch code := statusCode(err); {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case code == 0, code >= http.StatusBadGateway, says(err, "No cluster leader"):
		s.client.Close() // the idle connections may be just as dead
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return fmt.Errorf("%w: Nomad at %s: %w", scheduler.ErrUnreachable, s.address, err)
	case code == http.StatusForbidden, says(err, api.PermissionDeniedErrorContent):
		return s.denied(needed, err)
	default:
		return fmt.Errorf("refused by Nomad at %s: %w", s.address, err)
	}
}

// get is call for the API's many methods that read one thing.
func get[T any](
	ctx context.Context, s *Scheduler, needed right, read func(*api.QueryOptions) (T, *api.QueryMeta, error),
) (result T, err error) {
	err = s.call(ctx, needed, func(ctx context.Context) (err error) {
		result, _, err = read(query(ctx))
		return err
	})
	return result, err
}

func query(ctx context.Context) *api.QueryOptions { return new(api.QueryOptions).WithContext(ctx) }
func write(ctx context.Context) *api.WriteOptions { return new(api.WriteOptions).WithContext(ctx) }

// statusCode returns the HTTP status with which Nomad refused, or 0.
func statusCode(err error) int {
	refusal, _ := errors.AsType[api.UnexpectedResponseError](err)
	return refusal.StatusCode()
}

// says reports whether Nomad refused with the given words. Most refusals have status 500, and differ only in those.
func says(err error, words string) bool {
	refusal, _ := errors.AsType[api.UnexpectedResponseError](err)
	return strings.Contains(refusal.Body(), words)
}

// await polls until done is true or fails.
func (s *Scheduler) await(ctx context.Context, what string, limit time.Duration, done func() (bool, error)) error {
	timeout := time.After(limit)
	for pause := minPoll; ; pause = min(2*pause, maxPoll) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for Nomad to %s: %w", what, ctx.Err())
		case <-timeout:
			return fmt.Errorf("%w: Nomad at %s did not %s in %v", scheduler.ErrUnreachable, s.address, what, limit)
		case <-time.After(pause):
		}
	}
}

// fetch returns the Nomad job of that name, whoever it belongs to, or nil.
func (s *Scheduler) fetch(ctx context.Context, name string) (*api.Job, error) {
	if !check.JobName(name) {
		return nil, nil
	}
	job, err := get(ctx, s, readJob, func(q *api.QueryOptions) (*api.Job, *api.QueryMeta, error) {
		return s.client.Jobs().Info(name, q)
	})
	if statusCode(err) == http.StatusNotFound && says(err, "job not found") {
		return nil, nil
	}
	return job, err
}

// find returns the job of that name if it is Egret's and has not been killed.
func (s *Scheduler) find(ctx context.Context, name string) (*api.Job, error) {
	job, err := s.fetch(ctx, name)
	if err != nil {
		return nil, err
	}
	if !ours(job) || *job.Stop {
		return nil, fmt.Errorf("job %s: %w", name, scheduler.ErrNotFound)
	}
	if format := job.Meta[metaFormat]; format != jobFormat {
		return nil, fmt.Errorf("job %s has format %s and this program reads format %s; use the version that "+
			"submitted it, or kill it", name, format, jobFormat)
	}
	return job, nil
}

// allocations returns a job's allocations, newest first, without those of earlier jobs of its name.
func (s *Scheduler) allocations(ctx context.Context, job string) ([]*api.AllocationListStub, error) {
	return get(ctx, s, readJob, func(q *api.QueryOptions) ([]*api.AllocationListStub, *api.QueryMeta, error) {
		return s.client.Jobs().Allocations(job, false, q)
	})
}

func (s *Scheduler) evaluation(ctx context.Context, id string) (*api.Evaluation, error) {
	return get(ctx, s, readJob, func(q *api.QueryOptions) (*api.Evaluation, *api.QueryMeta, error) {
		return s.client.Evaluations().Info(id, q)
	})
}
