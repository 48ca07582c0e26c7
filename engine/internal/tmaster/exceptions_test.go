package tmaster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

func TestErrorsThatDifferOnlyInTheirDataCountAsOne(t *testing.T) {
	var list exceptions
	for _, message := range []string{`order 17 of "ann lee" is bad`, `the database is locked`, `order a9f3 of "b \" c" is bad`} {
		list.add(control.Exception{Kind: control.Retried, Instance: "a-0", Message: message, Count: 1})
	}
	if len(list) != 2 || list[1].Count != 2 || list[1].Message != `order a9f3 of "b \" c" is bad` {
		t.Errorf("got %+v, want the orders counted together under the latest message", list)
	}
}

func TestAFloodOfRetriesDoesNotPushOutAFailure(t *testing.T) {
	var list exceptions
	list.add(control.Exception{Kind: control.Failure, Message: "the cause", Count: 1})
	for i := range 3 * maxExceptions {
		list.add(control.Exception{Kind: control.Retried, Instance: fmt.Sprint("a-", i), Count: 1})
	}
	if len(list) != maxExceptions || !slices.ContainsFunc(list, func(e exception) bool { return e.Kind == control.Failure }) {
		t.Errorf("got %d exceptions, starting with %+v; want %d, with the failure", len(list), list[0], maxExceptions)
	}
}

func TestAnErrorCountsOnceHoweverManyHeartbeatsCarryIt(t *testing.T) {
	w := &world{spec: &record.Spec{Logical: &plan.Logical{Components: []plan.Component{{Name: "a"}}}}, record: new(record.Record)}
	began := time.Now()
	again := began.Add(time.Hour) // the task has forgotten the first run by then
	for _, m := range []wire.Mishap{{Count: 2, First: began}, {Count: 2, First: began}, {Count: 5, First: began}, {Count: 1, First: again}} {
		stats := &wire.Stats{Tasks: []wire.TaskStats{{ID: 1, Mishaps: []wire.Mishap{m}}}}
		w.noteErrors(1, stats)
		w.measures.add(1, stats, w.logical(), began)
	}
	if len(w.exceptions) != 1 || w.exceptions[0].Count != 6 || !w.exceptions[0].First.Equal(began) {
		t.Errorf("got %+v, want one exception that has happened 6 times", w.exceptions)
	}
}
