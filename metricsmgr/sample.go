package metricsmgr

import (
	"encoding/json"
	"math"
	"strconv"
)

// Sample is the value of one series at one moment.
//
// In JSON it is {"name": "up", "labels": {"node": "n1"}, "value": 1}. A value that JSON has no number for is one of
// the strings "NaN", "+Inf" and "-Inf".
type Sample struct {
	// Name is a classic Prometheus name: letters, digits, _ and :. It is empty in the result of most computations.
	Name   string
	Labels map[string]string
	Value  float64
}

type sampleJSON struct {
	Name   string            `json:"name,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	Value  anyFloat          `json:"value"`
}

// MarshalJSON implements [json.Marshaler].
func (s Sample) MarshalJSON() ([]byte, error) {
	return json.Marshal(sampleJSON{s.Name, s.Labels, anyFloat(s.Value)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Sample) UnmarshalJSON(data []byte) error {
	var j sampleJSON
	err := json.Unmarshal(data, &j)
	*s = Sample{j.Name, j.Labels, float64(j.Value)}
	return err
}

// anyFloat keeps one NaN, as an empty summary or 0/0 gives, from failing a whole report.
type anyFloat float64

func (f anyFloat) MarshalJSON() ([]byte, error) {
	x := float64(f)
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return json.Marshal(formatFloat(x))
	}
	return json.Marshal(x)
}

func (f *anyFloat) UnmarshalJSON(data []byte) error {
	if len(data) >= 2 && data[0] == '"' {
		data = data[1 : len(data)-1]
	}
	x, err := strconv.ParseFloat(string(data), 64)
	*f = anyFloat(x)
	return err
}

// formatFloat spells x as Prometheus's text format does.
func formatFloat(x float64) string {
	return strconv.FormatFloat(x, 'g', -1, 64)
}
