package workload

import (
	"iter"
	"strings"
)

// Words is [strings.FieldsSeq], with a shorter loop for as long as the text is printable ASCII.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, i := 0, 0
		for ; i < len(text); i++ {
			if '!' <= text[i] && text[i] <= '~' {
				continue
			}
			if text[i] != ' ' {
				strings.FieldsSeq(text[start:])(yield)
				return
			}
			if start < i && !yield(text[start:i]) {
				return
			}
			start = i + 1
		}
		if start < i {
			yield(text[start:])
		}
	}
}
