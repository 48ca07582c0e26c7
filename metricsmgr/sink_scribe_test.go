package metricsmgr

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

// A scribeServer reads calls and writes replies with Apache Thrift's own library, as generated code would.
type scribeServer struct {
	strict  bool    // its replies have a version
	replies []int32 // result codes in turn; a negative one is an exception
	calls   [][]logEntry
}

type logEntry struct{ category, message string }

// run serves while a sink sends a report.
func (s *scribeServer) run(t *testing.T, sink Scribe) error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer l.Close()
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			config := &thrift.TConfiguration{TBinaryStrictRead: new(true), TBinaryStrictWrite: &s.strict}
			framed := thrift.NewTFramedTransportConf(thrift.NewTSocketFromConnConf(conn, config), config)
			if err := errors.Join(s.answer(t.Context(), thrift.NewTBinaryProtocolConf(framed, config)), conn.Close()); err != nil {
				t.Error(err)
			}
		}
	})
	sink.Address = l.Addr().String()
	return sink.Send(t.Context(), awkwardReport(time.Unix(1700000000, 0)))
}

func (s *scribeServer) answer(ctx context.Context, p thrift.TProtocol) error {
	name, kind, sequence, err := p.ReadMessageBegin(ctx)
	if err != nil || name != "Log" || kind != thrift.CALL {
		return fmt.Errorf("got a message %q of kind %d; error %v", name, kind, err)
	}
	entries, err := readEntries(ctx, p)
	if err != nil {
		return err
	}
	result := s.replies[len(s.calls)%len(s.replies)]
	s.calls = append(s.calls, entries)
	if result < 0 {
		return errors.Join(p.WriteMessageBegin(ctx, name, thrift.EXCEPTION, sequence),
			thrift.NewTApplicationException(thrift.UNKNOWN_METHOD, "what?").Write(ctx, p), p.Flush(ctx))
	}
	return errors.Join(p.WriteMessageBegin(ctx, name, thrift.REPLY, sequence),
		p.WriteFieldBegin(ctx, "success", thrift.I32, 0), p.WriteI32(ctx, result), p.WriteFieldStop(ctx), p.Flush(ctx))
}

func readEntries(ctx context.Context, p thrift.TProtocol) (entries []logEntry, err error) {
	field := func(wantKind thrift.TType, wantID int16) {
		if _, kind, id, fieldErr := p.ReadFieldBegin(ctx); fieldErr != nil || kind != wantKind || id != wantID {
			err = errors.Join(err, fmt.Errorf("got field %d of type %v, want %d of %v; error %v", id, kind, wantID, wantKind, fieldErr))
		}
	}
	text := func(id int16) string {
		field(thrift.STRING, id)
		s, textErr := p.ReadString(ctx)
		err = errors.Join(err, textErr)
		return s
	}
	field(thrift.LIST, 1)
	kind, size, listErr := p.ReadListBegin(ctx)
	if listErr != nil || kind != thrift.STRUCT {
		return nil, fmt.Errorf("got a list of %v; error %v", kind, listErr)
	}
	for range size {
		entries = append(entries, logEntry{text(1), text(2)})
		field(thrift.STOP, 0)
	}
	field(thrift.STOP, 0)
	if left := p.Transport().RemainingBytes(); left != 0 {
		err = errors.Join(err, fmt.Errorf("%d bytes of the frame are left", left))
	}
	return entries, err
}

func TestThriftDecodesScribesCallWhichIsRepeatedWhenToldToTryLater(t *testing.T) {
	for _, strict := range []bool{true, false} {
		server := scribeServer{strict: strict, replies: []int32{1, 0}}
		check(t, server.run(t, Scribe{Category: "streams", Namespace: "prod"}))
		if len(server.calls) != 2 || len(server.calls[0]) != 2 || !slices.Equal(server.calls[0], server.calls[1]) {
			t.Fatalf("the calls were %q", server.calls)
		}
		entries := server.calls[0]
		if entries[0].category != "streams" || entries[1].category != "streams" {
			t.Errorf("the entries are %q", entries)
		}
		wantJSON(t, entries[0].message, `{"service": "prod/words", "source": "/split/split-0", "timestamp": 1700000000,
			"egret_tuples_out_total/a b\n\"c\";d": 1e21, "share//y": 0.25}`)
		wantJSON(t, entries[1].message, `{"service": "prod/words", "source": "/__container__/container-3",
			"timestamp": 1700000000, "egret_parallelism/split": 2}`)
	}
}

func TestScribeThatNeverAcceptsFailsTheReport(t *testing.T) {
	for reply, want := range map[int32]string{1: "try later", -1: "is not Scribe's"} {
		server := scribeServer{strict: true, replies: []int32{reply}}
		if err := server.run(t, Scribe{}); err == nil || !strings.Contains(err.Error(), want) || len(server.calls) != maxTries {
			t.Errorf("got %v after %d calls, want %q", err, len(server.calls), want)
		}
	}
}
