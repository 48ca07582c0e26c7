package instance

import (
	"fmt"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// maxStash bounds the bytes that wait for their shards. Beyond it the task stops reading, which no other task's
// switch depends on.
const maxStash = 8 << 20

// setAside stashes the tuples of shards that have yet to arrive, and returns the rest, or nil.
func (d *boltDriver) setAside(b *stmgr.Batch) *stmgr.Batch {
	givers := d.orders.Previous.Components[d.Component].Owners
	parts := stmgr.Partition(b, func(i int) plan.TaskID {
		if giver := givers[plan.KeyGroup(b.Hashes[i], len(givers))]; d.awaited[giver] {
			return giver
		}
		return d.Self.ID
	})
	for giver, part := range parts {
		if giver != d.Self.ID {
			d.stash[giver] = append(d.stash[giver], part)
			d.stashed += part.Size + 16*part.Len()
		}
	}
	return parts[d.Self.ID]
}

func (d *boltDriver) release(group int) []byte {
	if d.groups == nil {
		return nil
	}
	return d.groups.release(group)
}

// switched has a retiring sink hand its transactions to the first instance, which then waits for them.
func (d *boltDriver) switched(previous *plan.Physical, handoff func(plan.TaskID) *stmgr.Handoff) error {
	d.hotKeys = hotKeys{}
	d.clock.expect(d.timedSenders())
	d.meter.switched()
	if d.publisher == nil {
		return nil
	}
	heir := d.placement().Tasks[0].ID
	for _, task := range previous.Components[d.Component].Tasks {
		if _, stays := d.placement().Task(task.ID); stays {
			continue
		}
		if heir == d.Self.ID {
			d.awaited[task.ID] = true
		}
		if task.ID == d.Self.ID {
			transactions, err := d.publisher.prepare()
			handoff(heir).Transactions = transactions
			return err
		}
	}
	return nil
}

func (d *boltDriver) adopt(h stmgr.Handoff, groups []int) error {
	if d.publisher != nil {
		d.publisher.add(h.Transactions...)
	}
	if d.groups == nil {
		groups = nil
	}
	for _, group := range groups {
		d.groups.here[group] = true
		if data, ok := h.Shards[group]; ok {
			if err := d.groups.install(group, data, d.marker); err != nil {
				return fmt.Errorf("key group %d came from another task and cannot be decoded: %w", group, err)
			}
		}
	}
	for _, b := range d.stash[h.From] {
		d.ready, d.stashed = append(d.ready, b), d.stashed-b.Size-16*b.Len()
	}
	delete(d.stash, h.From)
	return nil
}
