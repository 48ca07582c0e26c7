package nomad

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/scheduler"
)

const (
	logsDir        = "alloc/logs"
	logChunk       = 256 << 10 // the most that one request reads, and the longest line that is kept whole
	followInterval = 250 * time.Millisecond
)

// Logs implements [scheduler.Scheduler]. Nomad keeps the two streams apart, so what is already there comes as all
// of standard output and then all of standard error, for each allocation in turn. A following reader rides out the
// loss of Nomad, and ends with io.EOF when ctx ends or the job is killed.
func (s *Scheduler) Logs(ctx context.Context, name, container string, follow bool) (io.ReadCloser, error) {
	job, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &tail{s: s, job: name, container: container, follow: follow, streams: make(map[streamID]*stream)}
	pieces, readable, err := t.survey(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the logs of container %s of job %s: %w", container, name, err)
	}
	if !readable && !hasContainer(job, container) {
		return nil, s.whyNoLogs(ctx, name, container)
	}

	ctx, cancel := context.WithCancel(ctx)
	reader, writer := io.Pipe()
	logs := &logReader{PipeReader: reader, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(logs.done)
		writer.CloseWithError(t.run(ctx, writer, pieces))
	}()
	return logs, nil
}

// whyNoLogs asks the job's summary, which remembers every group that the job has had.
func (s *Scheduler) whyNoLogs(ctx context.Context, job, container string) error {
	summary, err := get(ctx, s, readJob, func(q *api.QueryOptions) (*api.JobSummary, *api.QueryMeta, error) {
		return s.client.Jobs().Summary(job, q)
	})
	if err != nil {
		return err
	}
	if _, had := summary.Summary[container]; !had || container == templateGroup {
		return noSuchContainer(job, container)
	}
	return fmt.Errorf("job %s, container %s: %w", job, container, scheduler.ErrLogsGone)
}

type logReader struct {
	*io.PipeReader
	cancel context.CancelFunc
	done   chan struct{}
}

func (r *logReader) Close() error {
	r.cancel()
	err := r.PipeReader.Close()
	<-r.done
	return err
}

// A tail reads one container's log files by offset, through the server. Unlike Nomad's log streams, that can be
// resumed after a failure and goes on across allocations.
type tail struct {
	s              *Scheduler
	job, container string
	follow         bool
	streams        map[streamID]*stream
}

type streamID struct{ allocation, name string }

// A stream is how far one stream of one allocation has been read. Its files are numbered from 0.
type stream struct {
	streamID
	file    int
	offset  int64
	partial []byte // an unfinished line, held back so that the other stream cannot cut into it
}

// A piece is a file of a stream that has unread bytes.
type piece struct {
	stream *stream
	file   int
	size   int64
}

func (t *tail) run(ctx context.Context, w io.Writer, pieces []piece) error {
	if !t.follow {
		return t.copy(ctx, w, pieces)
	}
	for {
		// Whatever fails here is tried again from the same offsets.
		_ = t.copy(ctx, w, pieces)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(followInterval):
		}
		if pieces, _, _ = t.survey(ctx); len(pieces) > 0 {
			continue
		}
		if _, err := t.s.find(ctx, t.job); errors.Is(err, scheduler.ErrNotFound) {
			for _, stream := range t.streams {
				_ = stream.flush(w)
			}
			return nil
		}
	}
}

// survey lists what is unread, oldest first, and reports whether any allocation still has its logs.
func (t *tail) survey(ctx context.Context) (pieces []piece, readable bool, err error) {
	allocations, err := t.s.allocations(ctx, t.job)
	if err != nil {
		return nil, false, err
	}
	for _, a := range slices.Backward(allocations) {
		if a.TaskGroup != t.container {
			continue
		}
		files, err := get(ctx, t.s, readFiles, func(q *api.QueryOptions) ([]*api.AllocFileInfo, *api.QueryMeta, error) {
			return t.s.client.AllocFS().List(&api.Allocation{ID: a.ID}, logsDir, q)
		})
		if err == nil {
			readable = true
			pieces = slices.Concat(pieces, t.unread(a.ID, "stdout", files), t.unread(a.ID, "stderr", files))
		} else if !absent(a, err) {
			return pieces, readable, err
		}
	}
	return pieces, readable, nil
}

// absent reports whether err means that an allocation has no logs yet, or none any more.
func absent(a *api.AllocationListStub, err error) bool {
	missing := statusCode(err) == http.StatusNotFound || says(err, "no such file")
	return missing && a.ClientStatus != api.AllocClientStatusRunning || a.ClientStatus == api.AllocClientStatusLost
}

func (t *tail) unread(allocation, name string, files []*api.AllocFileInfo) (pieces []piece) {
	id := streamID{allocation, name}
	if t.streams[id] == nil {
		t.streams[id] = &stream{streamID: id}
	}
	stream := t.streams[id]
	sizes := make(map[int]int64)
	for _, file := range files {
		if n, err := strconv.Atoi(strings.TrimPrefix(file.Name, taskName+"."+name+".")); err == nil {
			sizes[n] = file.Size
		}
	}
	for _, n := range slices.Sorted(maps.Keys(sizes)) {
		if n > stream.file || n == stream.file && sizes[n] > stream.offset {
			pieces = append(pieces, piece{stream, n, sizes[n]})
		}
	}
	return pieces
}

func (t *tail) copy(ctx context.Context, w io.Writer, pieces []piece) error {
	for i, p := range pieces {
		stream := p.stream
		if stream.file != p.file {
			stream.file, stream.offset = p.file, 0
		}
		for stream.offset < p.size {
			data, err := t.read(ctx, stream, min(logChunk, p.size-stream.offset))
			if err != nil && !says(err, "no such file") {
				return err
			}
			if len(data) == 0 {
				break // the file has been rotated away
			}
			if err := stream.write(w, data); err != nil {
				return err
			}
		}
		if last := i == len(pieces)-1 || pieces[i+1].stream != stream; last && !t.follow {
			if err := stream.flush(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// read avoids the API's ReadAt, which first tries to reach the node directly and often cannot.
func (t *tail) read(ctx context.Context, s *stream, limit int64) (data []byte, err error) {
	err = t.s.call(ctx, readFiles, func(ctx context.Context) error {
		q := query(ctx)
		q.Params = map[string]string{
			"path":   fmt.Sprintf("%s/%s.%s.%d", logsDir, taskName, s.name, s.file),
			"offset": fmt.Sprint(s.offset),
			"limit":  fmt.Sprint(limit),
		}
		body, err := t.s.client.Raw().Response("/v1/client/fs/readat/"+s.allocation, q)
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}

// write passes on the lines that data completes.
func (s *stream) write(w io.Writer, data []byte) error {
	s.offset += int64(len(data))
	data = append(s.partial, data...)
	end := bytes.LastIndexByte(data, '\n') + 1
	if len(data)-end >= logChunk {
		end = len(data)
	}
	s.partial = bytes.Clone(data[end:])
	if end == 0 {
		return nil
	}
	_, err := w.Write(data[:end])
	return err
}

// flush passes on the unfinished line, and ends it.
func (s *stream) flush(w io.Writer) error {
	if len(s.partial) == 0 {
		return nil
	}
	_, err := w.Write(append(s.partial, '\n'))
	s.partial = nil
	return err
}
