package admin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// A LogsRequest says which lines to read.
type LogsRequest struct {
	Container int    // 0 for the master, or AllContainers for all that the topology has had
	Instance  string // such as count-0; empty for all lines
	Follow    bool   // wait for more lines and containers, until the topology or the context ends
}

// A LogLine is one line of a container's log, or the news that the cluster no longer has that log.
type LogLine struct {
	Container int
	Text      string
	Gone      bool
}

// Of reports whether an instance has written the line. Every line is of the instance "".
func (l LogLine) Of(instance string) bool {
	return instance == "" || strings.Contains(" "+l.Text+" ", " instance="+instance+" ")
}

// ErrNoContainer is wrapped by the error for an id that none of a topology's containers has had.
var ErrNoContainer = errors.New("no container")

// Logs passes the lines of a topology's logs to each, one at a time.
func (c *Client) Logs(ctx context.Context, name string, request LogsRequest, each func(LogLine)) error {
	if err := c.checkInstance(ctx, name, request.Instance); err != nil {
		return err
	}
	containers, live, err := c.logSources(ctx, name, request.Container)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	emit := func(line LogLine) {
		if line.Gone || line.Of(request.Instance) {
			mu.Lock()
			defer mu.Unlock()
			each(line)
		}
	}
	if request.Follow && live {
		return c.follow(ctx, name, request.Container, containers, emit)
	}
	for _, container := range containers {
		err := c.readLog(ctx, name, container, emit)
		switch {
		case ctx.Err() != nil:
			return gaveUp(ctx, name, fmt.Sprintf("reading the log of container %d", launch.ContainerID(container)))
		case !logGone(err):
		case request.Container == AllContainers:
			emit(LogLine{Container: launch.ContainerID(container), Gone: true})
			continue
		default:
			err = fmt.Errorf("%s, container %d: %w", name, request.Container, scheduler.ErrLogsGone)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func logGone(err error) bool {
	return errors.Is(err, scheduler.ErrLogsGone) || errors.Is(err, scheduler.ErrNotFound)
}

// checkInstance refuses a name that no instance can have had. Logs must be readable in an outage, so it lets pass
// what it cannot check.
func (c *Client) checkInstance(ctx context.Context, name, instance string) error {
	if instance == "" {
		return nil
	}
	dash := strings.LastIndex(instance, "-")
	if _, err := strconv.Atoi(instance[dash+1:]); err != nil || dash < 0 {
		return fmt.Errorf("%q is not an instance; write a component and an index, such as count-0", instance)
	}
	if spec, err := c.Spec(ctx, name); err == nil && spec.Logical.Index(instance[:dash]) < 0 {
		return spec.Logical.Unknown(instance[:dash])
	}
	return nil
}

// logSources gives the scheduler's names of the containers that are meant, and whether any can still print.
// Without the state manager it knows only those that the job has now.
func (c *Client) logSources(ctx context.Context, name string, container int) (names []string, live bool, err error) {
	r, err := c.Record(ctx, name)
	if err != nil && !errors.Is(err, statemgr.ErrUnreachable) {
		return nil, false, err
	}
	job, jobErr := c.inspect(ctx, name)
	switch {
	case errors.Is(jobErr, scheduler.ErrNotFound) && r == nil:
		return nil, false, err
	case errors.Is(jobErr, scheduler.ErrNotFound):
		return nil, false, fmt.Errorf("%s: %w, since its job is gone", name, scheduler.ErrLogsGone)
	case jobErr != nil:
		return nil, false, jobErr
	}
	names = []string{launch.Master}
	for id := 1; r != nil && id <= r.LastContainer; id++ {
		names = append(names, plan.Container{ID: id}.Name())
	}
	for _, present := range job.Containers {
		if !slices.Contains(names, present.Name) {
			names = append(names, present.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return launch.ContainerID(a) - launch.ContainerID(b) })
	if container != AllContainers {
		last := launch.ContainerID(names[len(names)-1])
		names = slices.DeleteFunc(names, func(n string) bool { return launch.ContainerID(n) != container })
		if len(names) == 0 {
			return nil, false, fmt.Errorf("%s has had %w %d; its ids go from 0 to %d", name, ErrNoContainer, container, last)
		}
	}
	return names, len(job.Containers) > 0, nil
}

// follow reads all logs at once, and takes up those of containers that are added later.
func (c *Client) follow(ctx context.Context, name string, container int, names []string, emit func(LogLine)) error {
	const interval = 500 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	readers, ctx := errgroup.WithContext(ctx)
	opened := map[string]bool{}
	for live, first := true, true; ; first = false {
		for _, source := range names {
			if opened[source] {
				continue
			}
			id := launch.ContainerID(source)
			log, err := c.Scheduler.Logs(ctx, c.Topology(name).Job(), source, true)
			if err == nil {
				opened[source] = true
				readers.Go(func() error {
					if err := readLines(log, id, emit); ctx.Err() == nil {
						return err
					}
					return nil
				})
			} else if first && errors.Is(err, scheduler.ErrLogsGone) {
				emit(LogLine{Container: id, Gone: true})
			}
		}
		// After the end, one more interval lets the readers catch up.
		if !sleep(ctx, interval) || !live {
			cancel()
			return readers.Wait()
		}
		var err error
		if names, live, err = c.logSources(ctx, name, container); err != nil {
			live = !errors.Is(err, ErrNotFound) && !logGone(err)
		}
	}
}

func (c *Client) readLog(ctx context.Context, name, container string, emit func(LogLine)) error {
	log, err := c.Scheduler.Logs(ctx, c.Topology(name).Job(), container, false)
	if err != nil {
		return err
	}
	return readLines(log, launch.ContainerID(container), emit)
}

// readLines reads a log to its end, and closes it.
func readLines(log io.ReadCloser, container int, emit func(LogLine)) error {
	defer log.Close()
	lines := bufio.NewReader(log)
	for {
		line, err := lines.ReadString('\n')
		if line != "" {
			emit(LogLine{Container: container, Text: strings.TrimRight(line, "\r\n")})
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// logTail gives as much of the last lines of a container's log as can be had at once.
func (c *Client) logTail(ctx context.Context, name, container string) string {
	const most = 20
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	var tail []string
	_ = c.readLog(ctx, name, container, func(line LogLine) {
		tail = append(tail[max(0, len(tail)+1-most):], line.Text)
	})
	return strings.Join(tail, "\n")
}
