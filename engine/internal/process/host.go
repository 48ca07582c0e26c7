package process

import (
	"context"
	"os/exec"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// A Component is a program, and the choice of one of its components.
type Component struct {
	Command    func() *exec.Cmd
	Class      string
	Parameters map[string]any
}

// A Wiring is the part of an instance that stays in the container, since it takes knowing the tuples' types.
type Wiring struct {
	Shell
	Inputs  []Input
	Outputs []Output
	Trace   bool // event time or dead letters need to know which tuple each emit derives from
}

// A Shell shows tuples to people, and sends dead letters.
type Shell interface {
	Format(b *stmgr.Batch, i int) string
	Key(b *stmgr.Batch, i int) string
	DeadLetter(instance.Letter)
}

// An Input describes a stream that the instance subscribes to.
type Input struct {
	Shape   *schema.Shape
	Fields  []string
	Checked bool // its tuples are rows that are known to have a value for each field
}

// An Output is a stream that the instance emits on.
type Output struct {
	Fields int
	Pool   *stmgr.Pool
	Emit   func(v stmgr.Values, from, to, target int) // the target is an instance, or -1
}

// A host is an operator that stands in for a process. Each kind of component adds its own methods.
type host struct {
	Wiring
	env     *instance.Env
	client  *Client
	layout  Layout
	held    map[int64]held   // the tracked tuples that the process has yet to settle
	told    instance.Setting // the last that the process has heard of
	timer   any              // as of the last answer
	ballast *ballast

	keys    atomic.Int64
	metrics collector
	stop    context.CancelFunc
	polling sync.WaitGroup
}

// Open starts an instance's process, and gives the operator for its task.
func Open(env *instance.Env, c Component, w Wiring) (_ instance.Operator, err error) {
	client, err := Start(env.Context, c.Command(), c.Class, c.Parameters, env.Settings().ProcessTimeout, env.Logger)
	if err != nil {
		return nil, err
	}
	h := &host{Wiring: w, env: env, client: client, held: map[int64]held{}, ballast: new(ballast)}
	if err := instance.Guard(h.open); err != nil {
		defer client.Close()
		return nil, client.Explain(err)
	}
	polling, stop := context.WithCancel(env.Context)
	h.stop = stop
	h.polling.Go(func() { h.poll(polling) })
	switch env.Plan().Kind {
	case plan.Spout:
		return spout{h}, nil
	case plan.AckedSpout:
		return ackedSpout{h}, nil
	}
	return &bolt{host: h, most: 1}, nil
}

func (h *host) open() error {
	h.layout = Layout(Get[string](h.client.Hello, "layout"))
	described, id := h.env.Plan(), h.env.Identity()
	h.told, _ = h.env.Setting()
	m := contextMessage(h.told)
	m["op"], m["topology"], m["component"], m["index"], m["key_groups"] = "open", h.env.Topology(), described.Name, h.env.Index, described.KeyGroups
	m["submission"], m["attempt"], m["task"] = id.Submission, id.Attempt, id.Self.ID
	logical, _ := h.env.Plans()
	m["replayed"] = logical.Replayed(logical.Index(described.Name))
	var inputs []any
	for i, in := range described.Inputs {
		inputs = append(inputs, Message{"component": in.From, "stream": in.Stream, "fields": h.Inputs[i].Fields})
	}
	m["inputs"] = inputs
	if _, err := h.client.Call(m, nil); err != nil {
		return err
	}
	return h.env.Metrics.Register(&h.metrics)
}

func contextMessage(s instance.Setting) Message {
	m := Message{"op": "context", "config": s.Config, "parallelism": s.Parallelism, "paused": s.Paused, "instances": s.Instances}
	if !s.Activated.IsZero() {
		m["activated"] = s.Activated
	}
	return m
}

// Attend tells the process of a change in its setting, also if the task has nothing else to ask of it.
func (h *host) Attend() error {
	setting, renewed := h.env.Setting()
	if !renewed || reflect.DeepEqual(setting, h.told) {
		return nil
	}
	h.told = setting
	_, err := h.client.Call(contextMessage(setting), nil)
	return err
}

// call makes a request for the task, having told the process of any change in its setting.
func (h *host) call(request Message, each func(Message)) (Message, error) {
	if err := h.Attend(); err != nil {
		return nil, err
	}
	if h.layout == Native {
		request["time"], request["watermark"] = h.env.Time(), h.env.Watermark
	}
	last, err := h.client.Call(request, each)
	if last != nil {
		h.timer = last["timer"]
		for range Int(last, "late_tuples") {
			h.env.Late()
		}
	}
	return last, err
}

// poll fetches the process's metrics, and so also notices if it ends while its task has nothing to ask of it.
func (h *host) poll(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.client.Ended():
		case <-ticker.C:
		}
		err := instance.Guard(func() error {
			m, err := h.client.Call(Message{"op": "metrics"}, nil)
			if err == nil {
				h.keys.Store(Get[int64](m, "keys"))
				h.metrics.set(Maps(m, "metrics"))
			}
			return err
		})
		if err != nil {
			if ctx.Err() == nil {
				h.env.Fail(h.Explain(err))
			}
			return
		}
	}
}

func (h *host) Explain(err error) error { return h.client.Explain(err) }

func (h *host) Tick() error  { return nil }
func (h *host) Flush() error { return nil }

func (h *host) Close() error {
	h.stop()
	defer h.polling.Wait()
	return h.client.Close()
}
