package stored

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/promise"
	"github.com/egret-stream/egret/internal/record"
)

// No one run stores every field, as many are set only in the midst of a change or after a rare failure.
func TestStoredFieldsAreKept(t *testing.T) {
	var offered []string
	for what, value := range map[string]any{
		"record": record.Record{}, "autopilot": autopilot.Memory{}, "policy": record.Policy{}, "master": record.Location{},
		"spec": record.Spec{}, "plan": plan.Physical{}, "manifest": checkpoint.Manifest{},
		// A later command writes and reads these for a program that was built with an earlier Egret.
		"description": launch.Description{}, "job": launch.Job{},
	} {
		offered = append(offered, fields(what, reflect.TypeOf(value))...)
	}
	for path, choices := range map[string][]any{
		"record.phase":        {record.Stopping, record.Loading, record.Running, record.Finished, record.Failed},
		"record.change.phase": {record.Prepare, record.Switch, record.Retire},
		"record.marker.kind":  {record.NoMarker, record.SwitchMarker, record.CheckpointMarker, record.FullMarker, record.FinalMarker},

		"spec.logical.guarantee":         {plan.AtMostOnce, plan.AtLeastOnce, plan.EffectivelyOnce},
		"spec.logical.components[].kind": {plan.Spout, plan.AckedSpout, plan.Bolt, plan.Sink},
		"spec.logical.components[].inputs[].grouping": {
			plan.Shuffle, plan.LocalOrShuffle, plan.Fields, plan.All, plan.Global, plan.Direct, plan.Custom,
		},
	} {
		for i, choice := range choices {
			offered = append(offered, fmt.Sprintf("%s choice %d is %v", path, i, choice))
		}
	}
	promise.Hold(t, "../stored.txt", offered)
}

// A later command manages a topology that was built with an earlier Egret, and upgrades it.
func TestTheMastersCallsAreKept(t *testing.T) {
	promise.Hold(t, "../calls.txt", slices.Concat(
		call(control.GetStatus), call(control.SetPaused), call(control.Update), call(control.Savepoint), call(control.Query),
		call(control.ApplyPolicy), call(control.Suspend), call(control.Journal), call(control.Stop),
	))
}

func call[Request, Reply any](c control.Call[Request, Reply]) []string {
	path := string(c)
	return slices.Concat([]string{path}, fields(path+" request", reflect.TypeFor[Request]()), fields(path+" reply", reflect.TypeFor[Reply]()))
}

// fields gives a line for each place in a type's JSON that holds a single value, with the kind of that.
func fields(path string, t reflect.Type) (lines []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return fields(path, t.Elem())
	case t.Implements(reflect.TypeFor[json.Marshaler]()), t == reflect.TypeFor[[]byte]():
		return []string{path + " " + t.String()}
	case kind == reflect.Slice:
		return fields(path+"[]", t.Elem())
	case kind == reflect.Map:
		return fields(path+".*", t.Elem())
	case kind != reflect.Struct:
		return []string{path + " " + kind.String()}
	}
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && key == "":
			lines = append(lines, fields(path, field.Type)...)
		case field.IsExported() && key != "-":
			lines = append(lines, fields(path+"."+cmp.Or(key, field.Name), field.Type)...)
		}
	}
	return lines
}
