package process

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/plan"
)

// A guest is the process's end of the conversation, for a Go component that is isolated.
type guest struct {
	*instance.Guest
	outbox
	program   *instance.Program
	component int
	metrics   *metrics.Manager
	outputs   []plan.Stream
	operator  instance.Operator
	bolt      instance.Bolt  // nil for a spout
	state     instance.State // nil without any

	readers map[string]*guestReader
	ids     map[int64]any // of an acked spout
	lastID  int64
}

// Serve is the life of an isolated instance. It answers the container's requests until that goes, or tells it to.
func Serve(ctx context.Context, program *instance.Program) error {
	conn, err := Inherited()
	if err != nil {
		return fmt.Errorf("%s is set, and no container has started this process: %w", EnvProcess, err)
	}
	defer conn.Close()
	defer runtime.KeepAlive(new([2]ballast))
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	g := &guest{outbox: outbox{conn: conn}, program: program, metrics: metrics.New(nil), readers: map[string]*guestReader{}, ids: map[int64]any{}}
	for {
		request, err := conn.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if request.Op() == "close" {
			stop()
		}
		answer := Message{"op": "done"}
		if err := instance.Guard(func() error { return g.answer(ctx, request, answer) }); err != nil {
			at := answer["at"]
			answer = ErrorMessage(err)
			answer["at"] = at
		}
		if err := g.finish(answer); err != nil || request.Op() == "close" {
			return err
		}
	}
}

func (g *guest) answer(ctx context.Context, m, answer Message) (err error) {
	if _, timed := m["time"]; timed {
		g.SetTime(Get[int64](m, "time"), Get[int64](m, "watermark"))
	}
	g.cause = -1
	switch group := Int(m, "group"); m.Op() {
	case "hello":
		if g.component = g.program.Logical.Index(Get[string](m, "class")); g.component < 0 {
			return g.program.Logical.Unknown(Get[string](m, "class"))
		}
		answer["version"], answer["layout"], answer["flush"] = Version, Native, g.program.Components[g.component].Flushes
	case "open":
		return g.open(ctx, m)
	case "context":
		g.follow(m)
	case "process":
		began := time.Now()
		err = g.process(m, answer)
		answer["took"] = time.Since(began)
		return err
	case "tick":
		return g.operator.Tick()
	case "flush":
		return g.operator.Flush()
	case "fire":
		return g.fire()
	case "save":
		answer["state"] = g.state.Encode(group)
	case "load":
		return g.state.Load(group, Get[[]byte](m, "state"))
	case "drop":
		g.state.Drop(group)
	case "prepare":
		prepared, ok, err := g.operator.(instance.Sink).Prepare()
		if ok {
			answer["prepared"] = prepared
		}
		return err
	case "metrics":
		if answer["metrics"] = tellMetrics(g.metrics); g.state != nil {
			answer["keys"] = g.state.Keys()
		}
	case "close":
		return g.close()
	default:
		return g.answerForSpout(m, answer)
	}
	return nil
}

func (g *guest) open(ctx context.Context, m Message) (err error) {
	g.Guest = instance.NewGuest(ctx, g.program, g.component, instance.Identity{
		Submission: Get[string](m, "submission"), Attempt: Int(m, "attempt"),
		Self: plan.Task{ID: plan.TaskID(Int(m, "task")), Index: Int(m, "index")},
	}, g.metrics.Registerer())
	g.Relay, g.outputs, g.streams = g.relay, g.Plan().Outputs, make([]gathered, len(g.Plan().Outputs))
	g.follow(m)
	if g.operator, err = g.program.Components[g.component].Open(g.Env); err == nil && !g.Plan().IsSpout() {
		g.bolt = g.operator.(instance.Bolt)
		g.state = g.bolt.State()
	}
	return err
}

func (g *guest) follow(m Message) {
	s := instance.Setting{Config: plan.Config{}, Parallelism: Int(m, "parallelism"), Activated: Get[time.Time](m, "activated")}
	for key, value := range Get[map[string]any](m, "config") {
		s.Config[key], _ = value.(string)
	}
	for _, n := range List[int64](m, "instances") {
		s.Instances = append(s.Instances, int(n))
	}
	g.Follow(s)
}

func (g *guest) process(m, answer Message) (err error) {
	l, n := g.program.Logical, Int(m, "n")
	in := g.Plan().Inputs[Int(m, "input")]
	from := l.Index(in.From)
	b := g.program.Components[from].Streams[l.Components[from].Output(in.Stream)].Get()
	defer b.Recycle()
	b.Input, b.Origins = Int(m, "input"), slices.Grow(b.Origins, n)[:n]
	for data := range slices.Chunk(Get[[]byte](m, "hashes"), 8) {
		b.Hashes = append(b.Hashes, binary.LittleEndian.Uint64(data))
	}
	for data := range slices.Chunk(Get[[]byte](m, "times"), 8) {
		b.Times = append(b.Times, int64(binary.LittleEndian.Uint64(data)))
	}
	if err := b.Values.Decode(Get[[]byte](m, "tuples"), n); err != nil {
		return err
	}
	g.cause = atHand
	answer["at"], err = g.Process(g.bolt, b, Get[int64](m, "id"), Get[bool](m, "tentative"))
	return err
}

// fire runs the timers that are due, for about as long as a batch would take.
func (g *guest) fire() error {
	present, watermark := g.Time(), g.Watermark
	for began := time.Now(); time.Since(began) < requestTime; {
		at, ok := g.state.NextTimer()
		if !ok || at > watermark {
			break
		} else if at == stmgr.End {
			at = present
		}
		g.SetTime(at, watermark)
		if err := g.state.Fire(); err != nil {
			return err
		}
	}
	return nil
}

func (g *guest) close() (err error) {
	for _, r := range g.readers {
		err = errors.Join(err, instance.Guard(r.Close))
	}
	if g.operator != nil {
		err = errors.Join(err, g.operator.Close())
	}
	return err
}

// atHand is the cause of what a bolt emits for a tuple.
const atHand = -2

func (g *guest) relay(stream, target int, tuple []byte) {
	cause, t := g.cause, int64(stmgr.Unknown)
	if cause == atHand {
		cause = g.At
	}
	if g.outputs[stream].Timed {
		t = g.Time()
	}
	g.anchors = g.AppendAnchors(g.anchors[:0])
	g.add(stream, tuple, target, cause, t)
}

// finish sends all that a request has led to.
func (g *guest) finish(answer Message) error {
	g.queueAll()
	if g.Guest != nil {
		for _, ack := range g.Settled() {
			g.queue(Message{"op": "settle", "id": ack.Root, "failed": ack.Failed})
		}
		answer["late_tuples"] = g.TakeLate()
	}
	if g.state != nil {
		if at, ok := g.state.NextTimer(); ok {
			answer["timer"] = at
		}
	}
	return errors.Join(g.err, g.conn.Send(answer))
}
