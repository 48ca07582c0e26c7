package instance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/storage"
)

// A reserver keeps an at-most-once spout from emitting a record twice: it stores how far each split may be read
// before the split is read that far, and a later attempt resumes from there.
//
// A task that the master has given up may still be running. So the master writes a fence before the next attempt
// reads the reservations, and a task looks for the fence after it has written one. One of the two sees the other.
type reserver struct {
	task   *Task
	wake   wire.Signal
	claims map[int]*claim // by split; belongs to the task's goroutine

	mu              sync.Mutex
	wanted, granted map[int]uint64 // by split, in records
}

// A claim sizes a split's reservations at a second or two of its reading, which is what a failure loses.
type claim struct {
	ahead, upTo uint64
	at          time.Time
}

// A Reservation is the name of a stored one.
type Reservation struct {
	Component, Attempt int
	Task               plan.TaskID
	Serial             int
}

const reservationName = "c%d-a%d-t%d-%d"

// ParseReservation reads a file's name.
func ParseReservation(name string) (r Reservation, ok bool) {
	_, err := fmt.Sscanf(path.Base(name), reservationName, &r.Component, &r.Attempt, &r.Task, &r.Serial)
	return r, err == nil
}

func startReserver(t *Task) *reserver {
	r := &reserver{task: t, wake: wire.NewSignal(), claims: map[int]*claim{}, wanted: map[int]uint64{}}
	t.background.Go(r.run)
	return r
}

// allowance gives how many records may be read from a split now, and asks for more in good time. A nil reserver
// allows any number.
func (r *reserver) allowance(s *split, now time.Time) uint64 {
	const least = 32
	if r == nil {
		return maxRun
	}
	if s.records < s.skipTo {
		return s.skipTo - s.records
	}
	c := r.claims[s.index]
	if c == nil {
		c = &claim{ahead: least}
		r.claims[s.index] = c
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.records+c.ahead/2 >= c.upTo {
		if since := now.Sub(c.at); since < time.Second/2 {
			c.ahead *= 2
		} else if since > time.Second {
			c.ahead = max(c.ahead/2, least)
		}
		c.upTo, c.at = max(c.upTo, s.records+c.ahead), now
		r.wanted[s.index] = c.upTo
		r.wake.Raise()
	}
	return max(r.granted[s.index], s.records) - s.records
}

func (r *reserver) run() {
	t := r.task
	name := func(serial int) string {
		return path.Join(t.Folder.Reservations(), fmt.Sprintf(reservationName, t.Component, t.Attempt, t.Self.ID, serial))
	}
	for serial := 1; ; serial++ {
		select {
		case <-r.wake:
		case <-t.ctx.Done():
			return
		}
		r.mu.Lock()
		wanted := maps.Clone(r.wanted)
		r.mu.Unlock()
		fenced := false
		err := t.persist(func() (err error) {
			if err = t.Storage.Put(t.ctx, name(serial), record.Encode(&wanted)); err == nil {
				fenced, err = isFenced(t.ctx, t.Storage, t.Folder, t.Attempt)
			}
			return err
		})
		if err != nil || fenced {
			return
		}
		r.mu.Lock()
		r.granted = wanted
		r.mu.Unlock()
		t.Poke()
		_ = t.Storage.Delete(t.ctx, name(serial-1)) // or else the master will, when the task is gone
	}
}

func isFenced(ctx context.Context, s storage.Storage, folder record.Folder, attempt int) (bool, error) {
	names, err := s.List(ctx, folder.Fences())
	for _, name := range names {
		if fenced, _ := strconv.Atoi(path.Base(name)); fenced >= attempt {
			return true, nil
		}
	}
	return false, err
}

// earlier gives how far earlier attempts have reserved each of the component's splits.
func (r *reserver) earlier() (map[int]uint64, error) {
	t, furthest := r.task, map[int]uint64{}
	return furthest, t.persist(func() error {
		names, err := t.Storage.List(t.ctx, t.Folder.Reservations())
		if err != nil {
			return err
		}
		for _, name := range names {
			if id, ok := ParseReservation(name); !ok || id.Component != t.Component || id.Attempt >= t.Attempt {
				continue
			}
			reserved, err := record.Read[map[int]uint64](t.ctx, t.Storage, name)
			if unreadable, ok := errors.AsType[*record.UnreadableError](err); ok {
				return &checkpoint.DamagedError{Address: unreadable.Where, Cause: unreadable.Cause}
			} else if errors.Is(err, storage.ErrNotFound) {
				continue // its successor was written before the fence, and so is in the list
			} else if err != nil {
				return err
			}
			for index, records := range *reserved {
				furthest[index] = max(furthest[index], records)
			}
		}
		return nil
	})
}
