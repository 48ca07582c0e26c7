package fleet

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

func TestManyRequestsShareOneReadAndASlowOneDoesNotHoldThemUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner, takes := &readers{ctx: t.Context()}, 5*time.Second
		defer owner.Wait()
		reads := recent[int]{read: func(_ context.Context, last int) int {
			time.Sleep(takes)
			return last + 1
		}}
		expect := func(want int, after time.Duration) {
			began := time.Now()
			if got, err := reads.get(t.Context(), owner); got != want || err != nil || time.Since(began) != after {
				t.Errorf("got %d, %v after %v; want %d after %v", got, err, time.Since(began), want, after)
			}
		}
		var requests sync.WaitGroup
		for range 10 {
			requests.Go(func() { expect(1, takes) }) // there is nothing older to give
		}
		requests.Wait()
		expect(1, 0)

		time.Sleep(freshFor)
		expect(1, patience)
		expect(1, 0)
		owner.Wait()
		expect(2, 0)

		time.Sleep(staleAfter)
		expect(3, takes) // the older value is too old to give
		time.Sleep(staleAfter)
		takes = readTimeout
		expect(3, idlePatience)
	})
}

func TestTheLastMeasurementsOutlastTheMasterButNotTheSubmission(t *testing.T) {
	away := control.Status{State: control.Running, Away: map[string]string{admin.AwayMaster: "none is elected"}}
	measured := view{}.next(ID{}, control.Detail{
		Status: control.Status{State: control.Running}, Submission: "1", Measured: new(time.Now()),
		Components: []control.ComponentDetail{{Work: control.Work{Measured: true, Rate: 7}}},
	}, nil)
	failed := control.Status{State: control.Failed, Failure: &record.Failure{Message: "the cause"}}
	for name, test := range map[string]struct {
		got          Topology
		health       Health
		stale, keeps bool
	}{
		"the master answers":      {measured.at(time.Now()), Healthy, false, true},
		"it is slow to":           {measured.at(time.Now().Add(2 * staleAfter)), Unknown, true, true},
		"it is away":              {measured.next(ID{}, control.Detail{Status: away, Submission: "1"}, nil).Topology, Degraded, true, true},
		"nothing answers":         {measured.next(ID{}, control.Detail{}, errors.New("no")).Topology, Unknown, true, true},
		"nothing ever has":        {view{}.next(ID{}, control.Detail{}, errors.New("no")).Topology, Unknown, true, false},
		"it was submitted again":  {measured.next(ID{}, control.Detail{Status: away, Submission: "2"}, nil).Topology, Degraded, true, false},
		"the topology has failed": {measured.next(ID{}, control.Detail{Status: failed, Submission: "1"}, nil).Topology, Down, false, false},
	} {
		got := test.got
		if got.Health != test.health || got.Stale != test.stale || (got.Measured != nil) != test.keeps || (len(got.Components) > 0) != test.keeps ||
			(len(got.Problems) == 0) != (got.Health == Healthy) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTheRateIsUnknownUntilASpoutIsMeasured(t *testing.T) {
	topology := Topology{Detail: control.Detail{Components: []control.ComponentDetail{{Kind: plan.Spout}}}}
	if rate := topology.Summary().Rate; rate != nil {
		t.Errorf("got %v, want none", *rate)
	}
	topology.Components[0].Measured = true
	if rate := topology.Summary().Rate; rate == nil || *rate != 0 {
		t.Errorf("got %v, want 0", rate)
	}
}

func TestRequestsThatComeDuringAReadOfALogShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		owner, reads := &readers{ctx: t.Context()}, 0
		defer owner.Wait()
		shared := logs{read: func(_ context.Context, _ int, each func(admin.LogLine)) error {
			reads++
			time.Sleep(time.Second)
			each(admin.LogLine{Text: strconv.Itoa(reads)})
			return nil
		}}
		var requests sync.WaitGroup
		expect := func(ctx context.Context, want string) {
			requests.Go(func() {
				got := ""
				err := shared.scan(ctx, owner, 1, func(line admin.LogLine) { got += line.Text })
				if time.Sleep(time.Minute); got != want || !errors.Is(err, ctx.Err()) {
					t.Errorf("got %q, %v; want %q", got, err, want)
				}
			})
			synctest.Wait()
		}
		expect(t.Context(), "1")
		impatient, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		expect(impatient, "")
		for range 10 {
			expect(t.Context(), "2")
		}
		requests.Wait()
		if reads != 2 || len(shared.waiting) > 0 {
			t.Errorf("got %d reads, and %v is left", reads, shared.waiting)
		}
	})
}
