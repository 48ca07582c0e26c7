// Package secret keeps known secrets out of text that others may read.
package secret

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shortest is the length below which a secret is not looked for, since it would be found everywhere.
const shortest = 6

// A Filter replaces secrets with "[secret]". The zero Filter knows none.
type Filter struct{ replacer *strings.Replacer }

// NewFilter makes a filter that finds secrets as they are, line by line, and as they are quoted in Go, JSON or a URL.
func NewFilter(secrets ...string) Filter {
	var forms []string
	for _, s := range secrets {
		quoted := strconv.Quote(s)
		inJSON, _ := json.Marshal(s) // a string always has an encoding
		forms = append(forms, s, quoted[1:len(quoted)-1], string(inJSON[1:len(inJSON)-1]), url.QueryEscape(s), url.PathEscape(s))
		for line := range strings.Lines(s) {
			forms = append(forms, strings.TrimSpace(line))
		}
	}
	forms = slices.DeleteFunc(forms, func(form string) bool { return len(form) < shortest })
	if len(forms) == 0 {
		return Filter{}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) }) // one may begin with another
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, "[secret]")
	}
	return Filter{strings.NewReplacer(pairs...)}
}

// Hide gives text without its secrets.
func (f Filter) Hide(text string) string {
	if f.replacer == nil {
		return text
	}
	return f.replacer.Replace(text)
}

// HideInJSON is Hide for the strings of a JSON text, which stays valid whatever the secrets are.
func (f Filter) HideInJSON(text []byte) []byte {
	if !f.Finds(string(text)) {
		return text
	}
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`).ReplaceAllFunc(text, func(quoted []byte) []byte {
		var s string
		if json.Unmarshal(quoted, &s) != nil { // a field's name, with its colon
			return quoted
		}
		hidden, _ := json.Marshal(f.Hide(s)) // a string always has an encoding
		return hidden
	})
}

// Finds reports whether text holds a secret.
func (f Filter) Finds(text string) bool { return f.Hide(text) != text }

// Writer hides the secrets in each write, which should be of whole lines.
func (f Filter) Writer(w io.Writer) io.Writer { return writer{f, w} }

type writer struct {
	Filter
	to io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.to, w.Hide(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
