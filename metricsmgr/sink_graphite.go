package metricsmgr

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
)

// Graphite is a Sink that speaks carbon's plain text protocol. Each series is a line
//
//	PREFIX.TOPOLOGY.NODE:CONTAINER.COMPONENT.INSTANCE.METRIC VALUE SECONDS
//
// and one whose value is not finite is left out.
type Graphite struct {
	Address string // host:port; carbon's usual port is 2003
	Prefix  string // may have dots; "egret" by default
}

// Send implements [Sink].
func (g Graphite) Send(ctx context.Context, report Report) error {
	var lines []byte
	prefix := graphitePath(strings.Split(cmp.Or(g.Prefix, "egret"), ".")...)
	for _, r := range report.records() {
		source := graphitePath(report.Topology, report.host(), r.component, r.instance)
		for _, m := range r.metrics {
			if m.finite() {
				lines = fmt.Appendf(lines, "%s.%s.%s %s %d\n",
					prefix, source, graphitePath(m.path...), formatFloat(m.value), report.Time.Unix())
			}
		}
	}
	return deliver(ctx, g.Address, func(conn net.Conn) error {
		_, err := conn.Write(lines)
		return err
	})
}

// graphitePath makes each text one level. To Graphite, most punctuation means a level, a tag, a pattern or a new line.
func graphitePath(texts ...string) string {
	levels := make([]string, len(texts))
	for i, text := range texts {
		levels[i] = strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == ':' {
				return r
			}
			return '_'
		}, cmp.Or(text, "_"))
	}
	return strings.Join(levels, ".")
}
