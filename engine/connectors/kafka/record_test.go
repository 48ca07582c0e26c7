package kafka

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestRecordSurvivesItsJSON(t *testing.T) {
	for _, want := range []Record{
		{Topic: "t", Partition: 3, Offset: 1 << 60, Time: time.UnixMilli(1700000000123).UTC(), Value: []byte("é\x00\n<\"\ufffd")},
		{Time: time.UnixMilli(1700000000123456).UTC(), Key: []byte{}, Value: []byte{0xc3}},
		{Time: time.UnixMilli(-1).UTC(), Headers: []Header{{"\xff", nil}, {"", []byte{}}, {"", []byte(`{"base64":"AA=="}`)}}},
	} {
		text, err := json.Marshal(want)
		must(t, err)
		var got Record
		if must(t, json.Unmarshal(text, &got)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s comes back as %+v, want %+v", text, got, want)
		}
	}
}

func TestAValueThatIsNullIsRejected(t *testing.T) {
	_, err := JSON[struct{ N int }](Record{Topic: "in", Offset: 7, Value: []byte("null\n")})
	wantError(t, err, "offset 7", "it is null")
}
