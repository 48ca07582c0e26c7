package instance

// groups tracks which of a bolt's key groups have changed, so that a checkpoint costs the task no more than marking
// them. Its slices are by key group.
type groups struct {
	task     *Task
	state    State
	here     []bool
	used     []bool     // has state, or has had: an emptied group must still replace its stored version
	changed  []uint64   // the last marker before its latest write
	captures []*capture // not yet known to be encoded
}

func newGroups(t *Task, state State) *groups {
	n := t.component.KeyGroups
	g := &groups{t, state, make([]bool, n), make([]bool, n), make([]uint64, n), make([]*capture, n)}
	t.env.groups, t.env.sealed = g, make([]bool, n)
	g.seal(0)
	return g
}

// seal captures the groups that have been written since a marker, and has the next use of every group go through
// unseal.
func (g *groups) seal(since uint64) []*capture {
	var captures []*capture
	for group := range g.used {
		g.task.env.sealed[group], g.captures[group] = true, nil
		if g.used[group] && g.changed[group] >= since {
			g.captures[group] = newCapture(group, func() []byte { return g.state.Encode(group) })
			captures = append(captures, g.captures[group])
		}
	}
	return captures
}

func (g *groups) unseal(group int) {
	g.settle(group)
	g.task.env.sealed[group], g.used[group], g.changed[group] = false, true, g.task.marker
}

func (g *groups) amend(group int, setApart func() bool) {
	if c := g.captures[group]; c != nil && c.whilePending(setApart) {
		g.changed[group] = g.task.marker
	} else {
		g.unseal(group)
	}
}

// settle makes sure that the last checkpoint no longer needs the group as it stands.
func (g *groups) settle(group int) {
	if c := g.captures[group]; c != nil {
		c.data()
		g.captures[group] = nil
	}
}

func (g *groups) install(group int, data []byte, marker uint64) error {
	g.used[group], g.changed[group] = true, marker
	return g.state.Load(group, data)
}

func (g *groups) release(group int) []byte {
	g.settle(group)
	g.here[group], g.task.env.sealed[group] = false, true
	if !g.used[group] {
		return nil
	}
	data := g.state.Encode(group)
	g.state.Drop(group)
	g.used[group] = false
	return data
}
