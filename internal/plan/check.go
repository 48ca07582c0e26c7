package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The limits of a topology.
const (
	MaxNameLength  = 120
	MaxComponents  = 256
	MaxParallelism = 4096
	MaxKeyGroups   = 1 << 15
	MaxSplits      = 1 << 16 // of one spout
	MaxContainers  = 2048
	MaxTupleSize   = 64 << 20 // bytes, encoded

	DefaultKeyGroups = 1024
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// CheckName refuses a name that would not be safe in a path, a job or a flag. what is the thing that it names.
func CheckName(what, name string) error {
	switch {
	case len(name) > MaxNameLength:
		return fmt.Errorf("%s name %.24q… has %d bytes; shorten it to %d or fewer", what, name, len(name), MaxNameLength)
	case !namePattern.MatchString(name):
		return fmt.Errorf(`%s name %q is not allowed; start with a letter or digit, and use only those, "-", "_" and "."`,
			what, name)
	}
	return nil
}

// CheckParallelism refuses a number of instances that the component cannot have.
func (c Component) CheckParallelism(n int) error {
	switch {
	case n < 1:
		return fmt.Errorf("%s cannot have %d instances; it needs at least 1", c.Name, n)
	case n > MaxParallelism:
		return fmt.Errorf("%s cannot have %d instances; the limit is %d", c.Name, n, MaxParallelism)
	case n > c.MaxParallelism():
		return fmt.Errorf("%s cannot have %d instances, as it has %d key groups; ask for fewer, or give it more with engine.KeyGroups",
			c.Name, n, c.KeyGroups)
	}
	return nil
}

// Sorted checks a plan whose components are in any order, and returns it with each after all that feed it.
func (l Logical) Sorted() (*Logical, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	var (
		sorted []Component
		path   []string // the components being visited, each fed by the next
		done   = map[string]bool{}
		visit  func(Component) error
	)
	visit = func(c Component) error {
		if done[c.Name] {
			return nil
		}
		if at := slices.Index(path, c.Name); at >= 0 {
			cycle := append(slices.Clone(path[at:]), c.Name)
			slices.Reverse(cycle)
			return fmt.Errorf("the streams form a cycle, %s; remove one of these inputs", strings.Join(cycle, " → "))
		}
		path = append(path, c.Name)
		for _, in := range c.Inputs {
			if err := visit(l.Components[l.Index(in.From)]); err != nil {
				return err
			}
		}
		path, done[c.Name], sorted = path[:len(path)-1], true, append(sorted, c)
		return nil
	}
	for _, c := range l.Components {
		if err := visit(c); err != nil {
			return nil, err
		}
	}
	l.Components = sorted
	return &l, nil
}

func (l *Logical) check() error {
	errs := []error{CheckName("topology", l.Name)}
	if !slices.ContainsFunc(l.Components, Component.IsSpout) {
		errs = append(errs, errors.New("the topology has no spout; add one with engine.AddSpout"))
	}
	if len(l.Components) > MaxComponents {
		errs = append(errs, fmt.Errorf("the topology has %d components; the limit is %d", len(l.Components), MaxComponents))
	}
	if !slices.Contains([]Guarantee{AtMostOnce, AtLeastOnce, EffectivelyOnce}, l.Guarantee) {
		errs = append(errs, fmt.Errorf("unknown guarantee %q; use %s, %s or %s",
			l.Guarantee, AtMostOnce, AtLeastOnce, EffectivelyOnce))
	}
	for i, c := range l.Components {
		if l.Index(c.Name) != i {
			return fmt.Errorf("two components are named %q; give each a name of its own", c.Name)
		}
		errs = append(errs, l.checkComponent(c))
	}
	return errors.Join(append(errs, l.CheckConfig(l.Config))...)
}

func (l *Logical) checkComponent(c Component) error {
	errs := []error{CheckName("component", c.Name), c.CheckParallelism(c.Parallelism)}
	fail := func(format string, args ...any) { errs = append(errs, fmt.Errorf(c.Name+format, args...)) }
	if !c.IsSpout() && len(c.Inputs) == 0 {
		fail(" has no input; subscribe it to a stream with engine.Handle")
	}
	if c.Kind == AckedSpout && l.Guarantee == EffectivelyOnce {
		fail(" has no splits to replay, so the topology cannot be %s; use %s, or a source with splits",
			EffectivelyOnce, AtLeastOnce)
	}
	if c.KeyGroups < 0 || c.KeyGroups > MaxKeyGroups {
		fail(" cannot have %d key groups; choose from 1 to %d", c.KeyGroups, MaxKeyGroups)
	}
	if !(c.Resources.CPU > 0 && c.Resources.CPU <= 1024) || c.Resources.Memory <= 0 {
		fail(" declares %v cores and %d bytes; both must be positive, and cores at most 1024", c.Resources.CPU, c.Resources.Memory)
	}
	for i, s := range c.Outputs {
		errs = append(errs, CheckName("stream", s.Name))
		if c.Output(s.Name) != i {
			fail(" has two streams named %q; give each a name of its own", s.Name)
		}
	}
	for _, in := range c.Inputs {
		if from := l.Index(in.From); from < 0 || l.Components[from].Output(in.Stream) < 0 {
			fail(" reads stream %q of %q, which this topology does not have", in.Stream, in.From)
		}
	}
	return errors.Join(errs...)
}

// Output gives a stream's position in Outputs, or -1.
func (c Component) Output(name string) int {
	return slices.IndexFunc(c.Outputs, func(s Stream) bool { return s.Name == name })
}
