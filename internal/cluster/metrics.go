package cluster

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// Metrics says where each container sends its metrics. What is zero takes the sink's default.
type Metrics struct {
	Interval time.Duration `json:"interval,omitempty" yaml:"interval"`
	Graphite *Graphite     `json:"graphite,omitempty" yaml:"graphite"`
	Scribe   *Scribe       `json:"scribe,omitempty" yaml:"scribe"`
	Files    *MetricsFiles `json:"files,omitempty" yaml:"files"`
}

// Graphite has the fields of metricsmgr.Graphite.
type Graphite struct {
	Address string `json:"address" yaml:"address"`
	Prefix  string `json:"prefix,omitempty" yaml:"prefix"`
}

// Scribe has the fields of metricsmgr.Scribe.
type Scribe struct {
	Address   string `json:"address" yaml:"address"`
	Category  string `json:"category,omitempty" yaml:"category"`
	Namespace string `json:"namespace,omitempty" yaml:"namespace"`
}

// MetricsFiles has the fields of metricsmgr.Files.
type MetricsFiles struct {
	Path string `json:"path" yaml:"path"`
	Keep int    `json:"keep,omitempty" yaml:"keep"`
}

func (m Metrics) check(f *yamlfile.File) {
	report := func(err error, path ...any) {
		if err != nil {
			f.Errorf(append(yamlfile.Path{"metrics"}, path...), "%v", err)
		}
	}
	if f.Has(yamlfile.Path{"metrics", "interval"}) && (m.Interval < time.Second || m.Interval > time.Hour) {
		report(fmt.Errorf("interval is %v; make it from 1s to 1h", m.Interval), "interval")
	}
	if m.Graphite != nil {
		report(checkHostPort(m.Graphite.Address, "graphite.internal:2003"), "graphite", "address")
	}
	if m.Scribe != nil {
		report(checkHostPort(m.Scribe.Address, "127.0.0.1:1463"), "scribe", "address")
	}
	if m.Files == nil {
		return
	}
	if path := m.Files.Path; !filepath.IsAbs(path) || strings.HasSuffix(path, "/") {
		report(fmt.Errorf("path is %q; make it the absolute path that the files' names begin with, "+
			"such as /var/log/egret/metrics.json", path), "files", "path")
	}
	if f.Has(yamlfile.Path{"metrics", "files", "keep"}) {
		report(within("keep", m.Files.Keep, 1, 10_000), "files", "keep")
	}
}

func checkHostPort(address, example string) error {
	host, port, err := net.SplitHostPort(address)
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 ||
		host == "" || strings.ContainsAny(host, " /@") {
		return fmt.Errorf("address is %q; make it a host and port, such as %s", address, example)
	}
	return nil
}
