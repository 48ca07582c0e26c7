package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Suggest returns the end of a message about an unknown word: `; did you mean "x"?` if a known one is close to it,
// else a short list of the known ones, or "" if there are none.
func Suggest(word string, known []string) string {
	if match, ok := closest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", match)
	}
	const most = 12
	switch known = slices.Sorted(slices.Values(known)); {
	case len(known) == 0:
		return ""
	case len(known) == 1:
		return "; the only one known is " + known[0]
	case len(known) > most:
		return fmt.Sprintf("; the known ones are %s and %d more", strings.Join(known[:most], ", "), len(known)-most)
	default:
		return "; the known ones are " + strings.Join(known, ", ")
	}
}

func closest(word string, known []string) (match string, ok bool) {
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	a := []rune(fold.Replace(strings.ToLower(word)))
	allowed := min(max(len(a)/3, 1), 3)
	best := allowed + 1
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		b := []rune(fold.Replace(strings.ToLower(candidate)))
		d := allowed + 1
		if max(len(a)-len(b), len(b)-len(a)) <= allowed {
			d = distance(a, b)
		}
		if shared := min(len(a), len(b)); shared >= 3 && slices.Equal(a[:shared], b[:shared]) {
			d = min(d, allowed) // an abbreviation, or the word written out
		}
		if d < best && d < len(a) {
			match, best, ok = candidate, d, true
		}
	}
	return match, ok
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}

// keyHint guesses what was meant by a key that none of the fields has.
func keyHint(e entry, names []string, fields []field) string {
	if hint := splitValueHint(e); hint != "" {
		return hint
	}
	for _, f := range fields {
		if f.value.Kind() != reflect.Struct {
			continue
		}
		if slices.ContainsFunc(fieldsOf(f.value), func(inner field) bool { return inner.name == e.key }) {
			return fmt.Sprintf("; did you mean to indent it under %q?", f.name)
		}
	}
	return Suggest(e.key, names)
}

// splitValueHint recognises the keys without a value that YAML makes of {min:2} and of {share: 0,8}.
func splitValueHint(e entry) string {
	switch {
	case e.value.kind != Null || e.key == "":
		return ""
	case e.key[0] >= '0' && e.key[0] <= '9' && e.value.line == e.at.line && e.value.column <= e.at.column+len(e.key):
		return "; within { } a comma ends a value, so write numbers without one"
	}
	return punctuationHint(e.key)
}

func punctuationHint(text string) string {
	switch {
	case strings.Contains(text, "://"):
		return ""
	case strings.Contains(text, ":"):
		return "; put a space after the colon"
	case strings.Contains(text, "="):
		return `; write "key: value", with a colon instead of =`
	}
	return ""
}
