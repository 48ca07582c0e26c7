package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// Fits refuses a manifest whose state the topology could not take over.
func (m *Manifest) Fits(l *plan.Logical) error {
	var errs []error
	for _, c := range m.Components {
		switch i := l.Index(c.Name); {
		case len(c.Transactions) > 0 && (i < 0 || l.Components[i].Kind != plan.Sink):
			errs = append(errs, fmt.Errorf("it has output of %q to publish, and this topology has no sink of that name", c.Name))
		case len(c.Files) > 0:
			_, err := c.Evolve(l)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// An Evolution takes a component's stored state to the types that it has now. A nil one has nothing to do.
type Evolution struct {
	*schema.Conversion
	key *schema.Shape // nil for a spout
}

// Evolve gives what it takes for a topology to use the component's state, or says why it cannot.
func (c Component) Evolve(l *plan.Logical) (*Evolution, error) {
	drop := fmt.Sprintf("give up that state with --drop-state %s", c.Name)
	i := l.Index(c.Name)
	if i < 0 {
		return nil, fmt.Errorf("there is state for %q, which this topology lacks; give a component that name, or %s", c.Name, drop)
	}
	now := l.Components[i]
	switch {
	case now.State == "":
		return nil, fmt.Errorf("there is state for %q, which now keeps none; %s", c.Name, drop)
	case now.KeyGroups != c.KeyGroups && now.KeyGroups > 0 && c.KeyGroups > 0:
		return nil, fmt.Errorf("the state of %q is in %d key groups, and it now has %d; set engine.KeyGroups(%[2]d), or %[4]s",
			c.Name, c.KeyGroups, now.KeyGroups, drop)
	case now.KeyGroups == c.KeyGroups && now.State == c.State:
		return nil, nil
	}
	from, fromTimed := parseState(c.State)
	to, toTimed := parseState(now.State)
	if from == nil || to == nil || fromTimed != toTimed || now.KeyGroups != c.KeyGroups {
		return nil, fmt.Errorf("the state of %q was %s, and is now %s; keep it as it was, or %s", c.Name, c.State, now.State, drop)
	}
	e := new(Evolution)
	if c.KeyGroups > 0 {
		var key *schema.Shape
		e.key, from = from.Entry()
		if key, to = to.Entry(); e.key == nil || key.String() != e.key.String() {
			return nil, fmt.Errorf("the keys of %q were %v, and are now %v; keep them as they were, or %s", c.Name, e.key, key, drop)
		}
	}
	var err error
	if e.Conversion, err = schema.Convert(from, to, now.Migrations); err != nil {
		return nil, fmt.Errorf("the state of %q has changed: %s; convert it with engine.Migrate, or %s",
			c.Name, strings.ReplaceAll(err.Error(), "\n", ", and "), drop)
	}
	return e, nil
}

// parseState gives nil for the state of a component in another language, which only that can read.
func parseState(state string) (_ *schema.Shape, timed bool) {
	state, timed = strings.CutSuffix(state, plan.WithTimers)
	shape, _ := schema.Parse(state)
	return shape, timed
}

// Position converts a split's position, which may be nil.
func (e *Evolution) Position(stored []byte) ([]byte, error) {
	if e == nil || stored == nil {
		return stored, nil
	}
	position, _, err := e.Append([]byte{}, stored)
	return position, err
}

// Group converts a key group: its number of keys, each key with its state, and then any timers, which stay as they are.
func (e *Evolution) Group(stored []byte) (group []byte, err error) {
	if e == nil {
		return stored, nil
	}
	n, size := binary.Uvarint(stored)
	if size <= 0 || n > uint64(len(stored)) {
		return nil, errors.New("its number of keys is wrong")
	}
	group, rest := slices.Clone(stored[:size]), stored[size:]
	for ; n > 0 && err == nil; n-- {
		var key []byte
		if key, rest, err = e.key.Cut(rest); err == nil {
			group, rest, err = e.Append(append(group, key...), rest)
		}
	}
	return append(group, rest...), err
}

// Without gives the checkpoint less the state of some components. Their output is still to be published.
func (c *Checkpoint) Without(components []string) *Checkpoint {
	m := *c.Manifest
	m.Components = slices.Clone(m.Components)
	for i, component := range m.Components {
		if slices.Contains(components, component.Name) {
			m.Components[i] = Component{Name: component.Name, Transactions: component.Transactions}
		}
	}
	return m.At(c.storage, c.folder)
}
