package metricsmgr

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
)

func TestEveryValueSurvivesJSON(t *testing.T) {
	var want, got []Sample
	for _, v := range []float64{0.1, -3e300, math.NaN(), math.Inf(1), math.Inf(-1)} {
		want = append(want, Sample{"x", map[string]string{"a": "b"}, v})
	}
	data, err := json.Marshal(want)
	check(t, err)
	if err := json.Unmarshal(data, &got); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s came back as %v, error %v", data, got, err)
	}
}
