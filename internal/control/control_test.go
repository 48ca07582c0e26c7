package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/trust"
)

// serve starts a master that answers Update as it is told, and GetStatus, and gives the way to it for an operator.
func serve(t *testing.T, update func(context.Context, UpdateRequest) (Updated, error)) Target {
	mux := http.NewServeMux()
	Update.Handle(mux, update)
	GetStatus.Handle(mux, func(context.Context, struct{}) (Status, error) { return Status{Waiting: "db with hunter2"}, nil })
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	key, server := trust.New(), NewServer(mux, secret.NewFilter("hunter2"))
	gate := key.Guard(port)
	go server.Serve(gate.Clients) //nolint:errcheck // it ends by being closed
	t.Cleanup(func() { server.Close(); gate.Close() })
	return Target{port.Addr().String(), key.For(trust.Operator)}
}

func TestAnObserverMayLookAndSeesNoSecretButMayNotAct(t *testing.T) {
	master := serve(t, func(context.Context, UpdateRequest) (Updated, error) {
		t.Error("the call has reached the master")
		return Updated{}, nil
	})
	master.Key = master.Key.For(trust.Observer)
	if s, err := GetStatus.Do(t.Context(), master, struct{}{}); err != nil || s.Waiting != "db with [secret]" {
		t.Errorf("got %+v, %v", s, err)
	}
	for _, call := range []Call[UpdateRequest, Updated]{Update, readOnly + "../update"} {
		if _, err := call.Do(t.Context(), master, UpdateRequest{}); err == nil || !strings.Contains(err.Error(), "only an operator") {
			t.Errorf("%s gives %v", call, err)
		}
	}
}

func TestACallCarriesItsRequestAndItsReply(t *testing.T) {
	request := UpdateRequest{"id", "ann", map[string]int{"count": 3}, 2, plan.Config{"greeting": "<\"héllo\">\n"}, time.Hour, true}
	want := Updated{After: plan.Packing{Containers: []plan.Container{{ID: 4}}}, Managed: true}
	master := serve(t, func(_ context.Context, got UpdateRequest) (Updated, error) {
		if !reflect.DeepEqual(got, request) {
			t.Errorf("the master got %+v", got)
		}
		return want, nil
	})
	if got, err := Update.Do(t.Context(), master, request); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyACallThatNoMasterRefusedMayBeRepeated(t *testing.T) {
	master := serve(t, func(_ context.Context, u UpdateRequest) (Updated, error) {
		switch u.ID {
		case "refused":
			return Updated{}, errors.New("no component \"a\"\nno component \"b\"")
		case "deposed":
			return Updated{}, fmt.Errorf("%w: its lease has lapsed", ErrNoMaster)
		case "dies":
			panic(http.ErrAbortHandler)
		}
		t.Errorf("the call %q has reached the master", u.ID)
		return Updated{}, nil
	})
	for _, c := range []struct {
		key     trust.Key
		request UpdateRequest
		again   bool
		want    string
	}{
		{master.Key, UpdateRequest{ID: "refused"}, false, "no component \"a\"\nno component \"b\""},
		{master.Key, UpdateRequest{ID: "huge", By: strings.Repeat("x", maxRequest)}, false, "too large"},
		{master.Key, UpdateRequest{ID: "deposed"}, true, "the master does not answer"},
		{master.Key, UpdateRequest{ID: "dies"}, true, "the master does not answer"},
		{trust.New().For(trust.Operator), UpdateRequest{ID: "misdirected"}, true, master.Addr},
	} {
		_, err := Update.Do(t.Context(), Target{master.Addr, c.key}, c.request)
		if err == nil || errors.Is(err, ErrNoMaster) != c.again || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the call %q gives %v", c.request.ID, err)
		}
	}
}

func TestACallerThatGivesUpEndsTheCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	master := serve(t, func(ctx context.Context, _ UpdateRequest) (Updated, error) {
		cancel()
		<-ctx.Done()
		return Updated{}, ctx.Err()
	})
	if _, err := Update.Do(ctx, master, UpdateRequest{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEachRecordStandsForOneState(t *testing.T) {
	for want, records := range map[State][]record.Record{
		Starting:   {{Phase: record.Stopping}, {Phase: record.Loading, Paused: true}},
		Running:    {{Phase: record.Running, Restores: 3}},
		Paused:     {{Phase: record.Running, Paused: true}},
		Recovering: {{Phase: record.Stopping, Restores: 1}, {Phase: record.Loading, Restores: 1, Paused: true}},
		Finished:   {{Phase: record.Finished, Paused: true}},
		Failed:     {{Phase: record.Failed, Restores: 1}},
	} {
		for _, r := range records {
			if got := StateOf(&r); got != want {
				t.Errorf("%+v is %s; want %s", r, got, want)
			}
		}
	}
}

func TestAStatusNeedsNoMaster(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	l := &plan.Logical{Name: "words", Guarantee: plan.AtLeastOnce, Components: []plan.Component{{Name: "read"}}}
	p := plan.Place(l, plan.Packing{Containers: []plan.Container{
		{ID: 1, Instances: []plan.Instance{{Component: "read"}}}, {ID: 2, Instances: []plan.Instance{{Component: "read", Index: 1}}},
	}}, plan.Layout{})
	r := &record.Record{
		Phase: record.Stopping, Restores: 1, Members: map[int]record.Member{2: {Node: "n1", PID: 7, HTTP: "n1:80"}},
		Checkpoints: []record.Checkpoint{{ID: 4, Time: at.Add(time.Minute)}},
	}
	got, err := json.Marshal(StatusOf(r, &record.Spec{Logical: l, Submitted: at}, p, at.Add(90*time.Second)))
	const want = `{"name":"words","state":"recovering","epoch":0,"restores":1,"lag_seconds":null,` +
		`"components":{"read":{"parallelism":2,"rate":0,"utilization":0,"backpressure":0}},` +
		`"containers":[{"id":2,"node":"n1","pid":7,"instances":["read-1"],"metrics":"http://n1:80/metrics"}],` +
		`"order":["read"],"guarantee":"at-least-once","submitted":"2026-03-01T12:00:00Z",` +
		`"checkpoint":4,"unpublished_seconds":30}`
	if err != nil || string(got) != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}
