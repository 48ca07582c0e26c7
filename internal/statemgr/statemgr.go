// Package statemgr owns the small, strongly consistent tree in which a cluster keeps its topologies' records and
// elects their masters. It lives in ZooKeeper, in files, or, for tests, in memory.
package statemgr

import (
	"context"
	"errors"
)

// A Manager is one client's view of the tree. Paths are relative, with "/" between their elements.
//
// No call outlasts its context, and all but Watch and Campaign give up with ErrUnreachable after a few seconds.
// A write that fails in that way, or with its context's error, may or may not have happened.
type Manager interface {
	// Get reads a node, or fails with ErrNotFound. It sees every write that finished before it began.
	Get(ctx context.Context, path string) ([]byte, Version, error)

	// Create makes a node and any missing parents, or fails with ErrExists.
	Create(ctx context.Context, path string, data []byte) (Version, error)

	// Put replaces a node's data if the node is at the given version. It fails with ErrConflict or ErrNotFound.
	// A version of a deleted node never matches a later node of the same path.
	Put(ctx context.Context, path string, data []byte, version Version) (Version, error)

	// Delete removes a node and all below it. Deleting a missing node succeeds.
	Delete(ctx context.Context, path string) error

	// List gives the sorted names of a node's children; a missing node has none.
	List(ctx context.Context, path string) ([]string, error)

	// Watch sends a node's data, nil if it is missing, at once and after each change, skipping values that the
	// receiver was too slow for. It outlives outages and sessions, and closes the channel when ctx ends.
	Watch(ctx context.Context, path string) <-chan []byte

	// Campaign waits, through any outage, until it has created an ephemeral node, which Get and Watch then see.
	// It fails with ErrNotFound if the node's parent is missing.
	Campaign(ctx context.Context, path string, data []byte) (Lease, error)

	// Close ends the client's leases and watches, and waits for its goroutines.
	Close() error
}

// A Lease is the ownership of an ephemeral node.
type Lease interface {
	// Lost is closed as soon as the node may be gone: it was deleted, or the server has been silent for so long
	// that it could soon give the node to another.
	Lost() <-chan struct{}

	// Release gives the node up, if it is still this lease's. It must be called, also after Lost.
	Release()
}

// A Version identifies one write of a node.
type Version int64

// MaxData is the most that a node may hold, a little under ZooKeeper's 1 MB.
const MaxData = 1000 << 10

// Errors that every Manager reports alike. Test for them with errors.Is.
var (
	ErrNotFound    = errors.New("no such node")
	ErrExists      = errors.New("the node exists")
	ErrConflict    = errors.New("the node was changed meanwhile")
	ErrTooLarge    = errors.New("the data is too large for a node")
	ErrDenied      = errors.New("access denied")
	ErrUnreachable = errors.New("the state manager does not answer")
)
