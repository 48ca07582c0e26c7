package metricsmgr

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

// Scribe is a Sink for servers that speak Scribe's Thrift protocol, framed and binary. Each instance is a message
//
//	{"service": "NAMESPACE/TOPOLOGY", "source": "/COMPONENT/INSTANCE", "timestamp": SECONDS, "METRIC": VALUE, ...}
//
// and a series whose value is not finite is left out.
type Scribe struct {
	Address   string // host:port; Scribe's usual port is 1463
	Category  string // "egret" by default
	Namespace string // "egret" by default
}

// Send implements [Sink].
func (s Scribe) Send(ctx context.Context, report Report) error {
	var messages []string
	for _, r := range report.records() {
		fields := map[string]any{}
		for _, m := range r.metrics {
			if m.finite() {
				fields[strings.Join(m.path, "/")] = m.value
			}
		}
		fields["service"] = cmp.Or(s.Namespace, "egret") + "/" + report.Topology
		fields["source"] = "/" + r.component + "/" + r.instance
		fields["timestamp"] = report.Time.Unix()
		message, err := json.Marshal(fields)
		if err != nil {
			return err
		}
		messages = append(messages, string(message))
	}
	call := logCall(cmp.Or(s.Category, "egret"), messages)
	return deliver(ctx, s.Address, func(conn net.Conn) error {
		if _, err := conn.Write(call); err != nil {
			return err
		}
		return readLogReply(conn)
	})
}

// All that Scribe needs of Thrift is one call, which is not worth linking its library into every topology:
//
//	enum ResultCode { OK, TRY_LATER }
//	struct LogEntry { 1: string category, 2: string message }
//	ResultCode Log(1: list<LogEntry> messages)
const (
	thriftVersion           = 0x80010000
	thriftCall, thriftReply = 1, 2

	thriftStop, thriftI32, thriftString, thriftStruct, thriftList = 0, 8, 11, 12, 15

	maxLogReply = 1 << 16
)

// logCall gives the whole frame.
func logCall(category string, messages []string) []byte {
	number := binary.BigEndian.AppendUint32
	text := func(b []byte, s string) []byte { return append(number(b, uint32(len(s))), s...) }

	b := number(make([]byte, 4), thriftVersion|thriftCall)
	b = number(text(b, "Log"), 0) // the sequence number
	b = number(append(b, thriftList, 0, 1, thriftStruct), uint32(len(messages)))
	for _, message := range messages {
		b = text(append(b, thriftString, 0, 1), category)
		b = text(append(b, thriftString, 0, 2), message)
		b = append(b, thriftStop)
	}
	b = append(b, thriftStop)
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

func readLogReply(r io.Reader) error {
	errForeign := errors.New("the server's reply is not Scribe's; it must use the framed transport and the binary protocol")
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return fmt.Errorf("no reply from Scribe: %w", err)
	}
	if size > maxLogReply {
		return errForeign
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(r, frame); err != nil {
		return fmt.Errorf("no reply from Scribe: %w", err)
	}
	const name, sequence = "\x00\x00\x00\x03Log", "\x00\x00\x00\x00"
	for _, header := range [][]byte{
		append(binary.BigEndian.AppendUint32(nil, thriftVersion|thriftReply), name+sequence...),
		append(append([]byte(name), thriftReply), sequence...), // from before versions, as Facebook's server writes it
	} {
		if result, ok := bytes.CutPrefix(frame, append(header, thriftI32, 0, 0)); ok && len(result) >= 4 {
			if binary.BigEndian.Uint32(result) != 0 {
				return errors.New("the Scribe server says to try later")
			}
			return nil
		}
	}
	return errForeign
}
