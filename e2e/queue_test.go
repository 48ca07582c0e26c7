package e2e

import (
	"context"
	"encoding/binary"
	"maps"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/egret-stream/egret/e2e/internal/steer"
)

// A queue is a message broker over a ledger's log, which outlives every process of the topology. It delivers a
// record again if its subscriber fails it or goes away, and never for a time-out: a record that the engine neither
// acks nor fails keeps the topology from finishing.
type queue struct {
	t      *testing.T
	folder steer.Folder

	mu       sync.Mutex
	next     int64   // the first record that has never been delivered
	returned []int64 // to be delivered again
	acked    int64
}

// serveQueue gives the address of a queue that ends with the test, after its subscribers have.
func serveQueue(t *testing.T, folder steer.Folder) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	q := &queue{t: t, folder: folder}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { q.serve(ctx, conn) })
		}
	})
	t.Cleanup(func() {
		cancel()
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

func (q *queue) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	held := map[int64]bool{}
	for request := (steer.Request{}); binary.Read(conn, binary.BigEndian, &request) == nil; {
		if request.Verb != steer.Take {
			q.settle(held, request)
		} else if binary.Write(conn, binary.BigEndian, q.take(held)) != nil {
			break
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.returned = slices.AppendSeq(q.returned, maps.Keys(held))
}

func (q *queue) take(held map[int64]bool) (id int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch offered, ended, err := q.folder.Offered(); {
	case err != nil:
		q.t.Error(err)
		return steer.Empty
	case len(q.returned) > 0:
		id, q.returned = q.returned[0], q.returned[1:]
	case q.next < offered:
		id, q.next = q.next, q.next+1
	case ended && q.acked == offered:
		return steer.Drained
	default:
		return steer.Empty
	}
	held[id] = true
	return id
}

func (q *queue) settle(held map[int64]bool, request steer.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case !held[request.ID]:
		q.t.Errorf("a spout acked or failed record %d twice, or without having taken it", request.ID)
	case request.Verb == steer.Ack:
		q.acked++
	default:
		q.returned = append(q.returned, request.ID)
	}
	delete(held, request.ID)
}
