package metricsmgr

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Files is a Sink that writes each report to a file PATH.TOPOLOGY-CONTAINER.N, where N goes round from 0 to Keep-1.
// A file appears whole, and holds a JSON array with an element for each instance:
//
//	{"timestamp": MILLISECONDS, "source": "NODE:CONTAINER/COMPONENT/INSTANCE", "context": "default",
//	 "metrics": {"METRIC": "VALUE", ...}, "exceptions": []}
type Files struct {
	Path string
	Keep int // 5 by default

	next int
}

type fileRecord struct {
	Timestamp  int64             `json:"timestamp"`
	Source     string            `json:"source"`
	Context    string            `json:"context"`
	Metrics    map[string]string `json:"metrics"`
	Exceptions [0]struct{}       `json:"exceptions"` // Heron's readers expect the key
}

// Send implements [Sink].
func (f *Files) Send(_ context.Context, report Report) error {
	records := []fileRecord{}
	for _, r := range report.records() {
		metrics := map[string]string{}
		for _, m := range r.metrics {
			metrics[strings.Join(m.path, "/")] = formatFloat(m.value)
		}
		records = append(records, fileRecord{
			Timestamp: report.Time.UnixMilli(), Source: report.host() + "/" + r.component + "/" + r.instance,
			Context: "default", Metrics: metrics,
		})
	}
	data, err := json.Marshal(records)
	if err != nil {
		return err
	}

	folder, name := filepath.Split(fmt.Sprintf("%s.%s-%s", f.Path, report.Topology, report.Container))
	if err := os.MkdirAll(filepath.Clean(folder), 0o755); err != nil {
		return err
	}
	partial := folder + "." + name + ".partial"
	if err := os.WriteFile(partial, data, 0o644); err != nil {
		return err
	}
	if err := os.Rename(partial, fmt.Sprintf("%s%s.%d", folder, name, f.next)); err != nil {
		return err
	}
	keep := f.Keep
	if keep < 1 {
		keep = 5
	}
	f.next = (f.next + 1) % keep
	return nil
}
