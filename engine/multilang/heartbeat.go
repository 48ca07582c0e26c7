package multilang

import (
	"maps"
	"time"
)

const systemTuple = `{"id":"0","comp":"__system","stream":%q,"task":-1,"tuple":%v}`

// catchUp sends a heartbeat, and carries out the shell's commands until it has answered.
//
// Some libraries, such as pystorm, follow each error with a sync of their own, and others do not. Such a sync proves
// nothing, so it earns another heartbeat, whose answer is spare if the first is answered after all.
func (b *bolt) catchUp() error {
	b.sayf(systemTuple, "__heartbeat", "[]")
	for spare := 0; ; {
		switch m, err := b.await(); {
		case err != nil:
			return err
		case m.Command != "sync":
			if err := b.obey(m); err != nil {
				return err
			}
		case m.afterError && !b.plainErrors:
			b.sayf(systemTuple, "__heartbeat", "[]")
			spare++
		default:
			return b.discardSyncs(spare)
		}
	}
}

func (b *bolt) discardSyncs(n int) error {
	for deadline := time.Now().Add(2 * time.Second); n > 0 && !b.plainErrors; {
		switch m, err := b.receive(time.Until(deadline)); {
		case err != nil:
			return err
		case m == nil:
			b.plainErrors = true
		case m.Command == "sync":
			n--
		default:
			if err := b.obey(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bolt) tick() error {
	if b.tickEarly {
		b.tickEarly = false
		return nil
	}
	return b.sendTick()
}

func (b *bolt) sendTick() error {
	if len(b.run) > 0 { // or what the tick emits would be taken for one of those tuples'
		if err := b.finishRun(); err != nil {
			return err
		}
	}
	b.ticks, b.nextTick = b.ticks+1, time.Now().Add(b.tickEvery)
	b.sayf(systemTuple, "__tick", []int64{wholeSeconds(b.tickEvery)})
	return b.catchUp()
}

// settles reports whether the shell can be expected to ack or fail a tuple that has outlasted its run.
func (b *bolt) settles() bool { return !b.hoards && (b.acks || b.tickEvery > 0 && b.ticks == 0) }

// Flush comes before a marker. A shell that works asynchronously, or gathers tuples until a tick, may still owe their
// effects, and no spout would send them again. Its heartbeat also finds a shell that hangs while it has no input.
func (b *bolt) Flush() error {
	err := b.finishRun()
	timeout := b.env.LongestMessageTimeout()
	for deadline := time.Now().Add(timeout); err == nil && b.owed > 0 && b.settles(); {
		err = b.awaitOwed(deadline)
	}
	b.owed = 0
	maps.DeleteFunc(b.held, func(_ int64, in *input) bool { return in.owed || time.Since(in.sent) > timeout })
	return err
}

// awaitOwed takes one step towards the end of that wait.
func (b *bolt) awaitOwed(deadline time.Time) error {
	wait := time.Until(deadline)
	if wait <= 0 {
		b.hoards = true
		b.c.Logger().Warn("the shell holds tuples beyond the message time-out; checkpoints no longer wait for it, so a restore may lose some", "tuples", b.owed)
		return nil
	}
	if b.tickEvery > 0 {
		if wait = min(wait, time.Until(b.nextTick)); wait <= 0 {
			b.tickEarly = true
			return b.sendTick()
		}
	}
	m, err := b.receive(wait)
	if m == nil {
		return err
	}
	return b.obey(m)
}
