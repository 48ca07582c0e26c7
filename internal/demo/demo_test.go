package demo

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/record"
)

func TestTheCheckFindsEveryLossAndDuplicate(t *testing.T) {
	for output, want := range map[string]string{
		"b\t1\na\t3\na\t1\na\t2\n":       "",
		"a\t1\na\t3\nb\t1\n":             `count 2 of "a" is missing`,
		"a\t1\na\t2\na\t2\nb\t1\n":       `count 2 of "a" was published twice`,
		"a\t1\na\t2\na\t3\nb\t1\nb\t2\n": `"b" was counted to 2, and the input has 1`,
		"c\t1\n":                         `"c" was counted to 1, and the input has 0`,
		"a\t":                            `it has the line "a\t"`,
		"":                               `count 1 of "a" is missing`,
	} {
		expected := newTally([]string{"a", "a b"}, 3)
		err := expected.tick(output)
		err = cmp.Or(err, expected.complete())
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got the error %v, want %q", output, err, want)
		}
	}
}

func TestEveryLengthHasAValidPolicy(t *testing.T) {
	for _, length := range []time.Duration{MinDuration, 25 * time.Second, DefaultDuration, MaxDuration} {
		if err := admin.CheckPolicy(record.Policy{File: "demo.yaml", Text: story{length}.policy().File()}, nil); err != nil {
			t.Errorf("%v: %v", length, err)
		}
	}
}
