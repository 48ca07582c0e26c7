package wire

import (
	"strings"
	"time"
	"unicode"

	"github.com/egret-stream/egret/internal/control"
)

// A Mishap is a run of one task's errors that are alike, and that did not end it. Its texts are the latest's.
type Mishap struct {
	Kind           control.ExceptionKind
	Gist           string
	Message, Stack string
	Count          uint64
	First, Last    time.Time
}

// Gist is equal for error messages that are alike: it leaves out what is in double quotes, and words with a digit.
func Gist(message string) string {
	var gist strings.Builder
	for i, part := range strings.Split(strings.ReplaceAll(message, `\"`, ""), `"`) {
		if quoted := i%2 == 1; quoted {
			continue
		}
		for word := range strings.FieldsSeq(part) {
			if !strings.ContainsFunc(word, unicode.IsDigit) {
				gist.WriteString(word)
				gist.WriteByte(' ')
			}
		}
	}
	return gist.String()
}
