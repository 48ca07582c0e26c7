package fleet

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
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
		"it is slow to":           {measured.at(time.Now().Add(2 * staleAfter)), Healthy, true, true},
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
