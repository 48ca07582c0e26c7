package engine

import (
	"errors"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// Migrate lets a component take over stored state in which it had an Old where it now has a New. That may be a keyed
// bolt's state, a window's value, a source's position, or any part of one. Old must be made as it was: the same
// fields, in the same order. State that has no Old is not touched, so the call can stay in the program.
//
// A struct that only gains, loses or reorders fields needs no migration. One whose field is renamed does, unless the
// field keeps its old name in a tag, as in `egret:"Count"`.
func Migrate[Old, New any](t *Topology, component string, convert func(Old) (New, error)) {
	olds, oldErr := schema.For[Old]()
	news, newErr := schema.For[New]()
	if err := errors.Join(oldErr, newErr); err != nil {
		t.failf("a migration of %s: %w", component, err)
		return
	}
	if olds.Type().String() == news.Type().String() {
		t.failf("a migration of %s would never run, as both of its types are stored as %v; rename the field whose meaning changes",
			component, olds.Type())
	}
	apply := func(to, stored []byte) ([]byte, error) {
		err := instance.Guard(func() error {
			var old Old
			if _, err := olds.Decode(stored, &old); err != nil {
				return err
			}
			converted, err := convert(old)
			to = news.Append(to, &converted)
			return err
		})
		return to, err
	}
	t.migrations[component] = append(t.migrations[component], schema.Migration{From: olds.Type().String(), To: news.Type().String(), Apply: apply})
}

func (t *Topology) checkMigrations(l *plan.Logical) (err error) {
	for name := range t.migrations {
		if l.Index(name) < 0 {
			err = errors.Join(err, l.Unknown(name))
		}
	}
	return err
}
