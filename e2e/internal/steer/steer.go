// Package steer owns what the end-to-end tests and their ledger topology agree on: the files in the folder that they
// share, two signals, and the queue's protocol.
package steer

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// The shape of the input. Record i has the key i % Keys, and is in split i % Splits.
const (
	Keys       = 1000
	Splits     = 4 // divides Keys, so that all of a key's records are in one split, and have an order
	OfferEvery = 25 * time.Millisecond
)

// A Folder is shared by a test and all processes of its topology.
type Folder string

// What a Folder holds.
const (
	Log       = "log"        // for each record, the time at which it was offered
	End       = "end"        // says that the log is complete
	Output    = "output"     // the sink's folder
	SlowHosts = "slow-hosts" // as in the word count

	Hold      = "hold"        // while it exists, no new process gets as far as the engine
	Stall     = "stall"       // while it exists, tally-0 does not finish its record
	Stalled   = "stalled"     // written by tally-0 as it stalls
	Panic     = "panic"       // tally-0 removes it, and panics with PanicText
	Cut       = "cut"         // the address for SignalCut
	Obeyed    = "obeyed"      // written by a process that has acted on a signal
	MasterEnv = "environment" // written by the first master: its variables, with zero bytes between them
)

// PanicText is the value that tally-0 panics with.
const PanicText = "the ledger does not balance"

// EnvSecret names a variable whose value tally-0 logs as it panics, and adds to PanicText.
const EnvSecret = "LEDGER_TOKEN"

// The signals that a process of the topology acts on.
const (
	SignalCut     = syscall.SIGUSR1 // shut down the connections to the address in Cut
	SignalCollect = syscall.SIGUSR2 // collect garbage, so that the metrics show what is live
)

// Path gives the path of a name in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Has reports whether a file exists.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(f.Path(name))
	return err == nil
}

// Write makes a file.
func (f Folder) Write(name, text string) error {
	return os.WriteFile(f.Path(name), []byte(text), 0o644)
}

// Remove removes a file.
func (f Folder) Remove(name string) error { return os.Remove(f.Path(name)) }

const timeSize = 8

// Offer appends n records to the log.
func (f Folder) Offer(n int) error {
	log, err := os.OpenFile(f.Path(Log), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	var times []byte
	for now := time.Now().UnixNano(); n > 0; n-- {
		times = binary.BigEndian.AppendUint64(times, uint64(now))
	}
	_, err = log.Write(times)
	return errors.Join(err, log.Close())
}

// Offered counts the log's records, and reports whether there will be no more.
func (f Folder) Offered() (n int64, ended bool, err error) {
	ended = f.Has(End) // first, so that the count is final if this is true
	info, err := os.Stat(f.Path(Log))
	if err != nil {
		return 0, false, err
	}
	return info.Size() / timeSize, ended, nil
}

// OfferedAt gives the time at which a record was offered.
func (f Folder) OfferedAt(id int64) (time.Time, error) {
	log, err := os.Open(f.Path(Log))
	if err != nil {
		return time.Time{}, err
	}
	defer log.Close()
	var at [timeSize]byte
	_, err = log.ReadAt(at[:], id*timeSize)
	return time.Unix(0, int64(binary.BigEndian.Uint64(at[:]))), err
}

// A Request is what a subscriber sends to the queue, in big-endian binary.
type Request struct {
	Verb Verb
	ID   int64
}

// A Verb says what a Request is for.
type Verb uint8

// Only Take has a reply: an int64 that is a record's id, Empty or Drained.
const (
	Take Verb = iota
	Ack
	Fail
)

// The replies that are no record.
const (
	Empty   = -1 // there is none now
	Drained = -2 // the log has ended, and every record has been acked
)
