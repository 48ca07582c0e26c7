package control

import (
	"encoding/json"
	"time"

	"github.com/egret-stream/egret/internal/metricscache"
)

// The calls by which the tracker reads a master's cache.
const (
	// Evaluate is Query at any time, with its result as Prometheus's HTTP API gives it.
	Evaluate Call[metricscache.Evaluation, Evaluated] = "/api/v1/read/evaluate"
	// Select gives samples as they are stored, for a query that spans topologies.
	Select Call[Selection, []Stored] = "/api/v1/read/select"
)

// Retention is for how long a master keeps metrics.
const Retention = 3 * time.Hour

// Evaluated is the reply to Evaluate.
type Evaluated struct {
	Type   string          `json:"resultType"`
	Result json.RawMessage `json:"result"`
}

// A Selection picks a stretch of the series that satisfy all of its matchers. Its times are in milliseconds.
type Selection struct {
	Matchers []Matcher `json:"matchers"`
	From     int64     `json:"from"`
	Until    int64     `json:"until"`
	// Func and Range say what the samples are for, as in rate(...[1m]), which decides on their resolution.
	Func  string `json:"func,omitempty"`
	Range int64  `json:"range,omitempty"`
}

// LabelsOnly is the Func, as in Prometheus, of a Selection that needs no samples.
const LabelsOnly = "series"

// A Matcher is a condition on a label. Type is a labels.MatchType.
type Matcher struct {
	Type  int    `json:"type"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Stored is one series of a Selection.
type Stored struct {
	Labels  map[string]string `json:"labels"`
	Samples []byte            `json:"samples,omitempty"` // one chunk in Prometheus's XOR encoding
}
