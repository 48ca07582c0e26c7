package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// serve starts the master of the submission "mine", which answers only Update.
func serve(t *testing.T, update func(context.Context, UpdateRequest) (Updated, error)) (addr string) {
	mux := http.NewServeMux()
	Update.Handle(mux, "mine", update)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestACallCarriesItsRequestAndItsReply(t *testing.T) {
	request := UpdateRequest{"id", "ann", map[string]int{"count": 3}, 2, plan.Config{"greeting": "<\"héllo\">\n"}, time.Hour, true}
	want := Updated{After: plan.Packing{Containers: []plan.Container{{ID: 4}}}, Managed: true}
	addr := serve(t, func(_ context.Context, got UpdateRequest) (Updated, error) {
		if !reflect.DeepEqual(got, request) {
			t.Errorf("the master got %+v", got)
		}
		return want, nil
	})
	if got, err := Update.Do(t.Context(), addr, "mine", request); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyACallThatNoMasterRefusedMayBeRepeated(t *testing.T) {
	addr := serve(t, func(_ context.Context, u UpdateRequest) (Updated, error) {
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
		submission string
		request    UpdateRequest
		again      bool
		want       string
	}{
		{"mine", UpdateRequest{ID: "refused"}, false, "no component \"a\"\nno component \"b\""},
		{"mine", UpdateRequest{ID: "huge", By: strings.Repeat("x", maxRequest)}, false, "too large"},
		{"mine", UpdateRequest{ID: "deposed"}, true, "the master does not answer"},
		{"mine", UpdateRequest{ID: "dies"}, true, "the master does not answer"},
		{"another", UpdateRequest{ID: "misdirected"}, true, addr},
		{"", UpdateRequest{ID: "anonymous"}, true, addr},
	} {
		_, err := Update.Do(t.Context(), addr, c.submission, c.request)
		if err == nil || errors.Is(err, ErrNoMaster) != c.again || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the call %q gives %v", c.request.ID, err)
		}
	}
}

func TestACallerThatGivesUpEndsTheCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	addr := serve(t, func(ctx context.Context, _ UpdateRequest) (Updated, error) {
		cancel()
		<-ctx.Done()
		return Updated{}, ctx.Err()
	})
	if _, err := Update.Do(ctx, addr, "mine", UpdateRequest{}); !errors.Is(err, context.Canceled) {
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
