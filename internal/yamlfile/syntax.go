package yamlfile

import (
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	// harmless matches what means nothing but would trip the parser: a version directive, and white space that is
	// alone on its line.
	harmless       = regexp.MustCompile(`\A%YAML 1\.[12] *|(?m)^[ \t]*\t[ \t]*$`)
	tabbedComment  = regexp.MustCompile(`(?m)^ *\t[ \t]*#`)
	messagePrefix  = regexp.MustCompile(`^yaml: (line \d+: )?`)
	conflictMarker = regexp.MustCompile(`(?m)^<<<<<<< `)
)

// parseDocument returns the top node of the one document in text.
func (f *File) parseDocument(text string) (top *yaml.Node, ok bool) {
	if !f.checkCharacters(text) {
		return nil, false
	}
	top, failure := firstDocument(text)
	if failure != nil {
		// Tidying can alter a block of literal text, so it is kept for files that need it.
		text = tabbedComment.ReplaceAllString(harmless.ReplaceAllString(text, ""), "#")
		top, failure = firstDocument(text)
	}
	if failure != nil {
		f.mistakes = append(f.mistakes, *failure)
	}
	return top, failure == nil
}

func firstDocument(text string) (*yaml.Node, *mistake) {
	top := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, new(explain(text, dec, messagePrefix.ReplaceAllString(err.Error(), "")))
		case doc.Content[0].Tag == "!!null":
			// A stray --- makes an empty document.
		case top.Tag == "!!null":
			top = doc.Content[0]
		default:
			return nil, &mistake{position{doc.Line, doc.Column},
				"a second document begins here; remove the --- or move the rest to a file of its own"}
		}
	}
}

// explain turns the parser's complaint into a place and a likely fix.
func explain(text string, dec *yaml.Decoder, problem string) mistake {
	at, opened := mark(dec, "parser", "problem_mark"), mark(dec, "parser", "context_mark")
	says := func(words string) bool { return strings.Contains(problem, words) }
	if says("unknown anchor") {
		at = mark(dec, "event", "start_mark")
	}
	lines := strings.Split(text, "\n")
	line := lines[min(at.line, len(lines))-1]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t\u00a0"))]
	columnOf := func(i int) position { return position{at.line, utf8.RuneCountInString(line[:i]) + 1} }

	if found := conflictMarker.FindStringIndex(text); found != nil {
		return mistake{position{strings.Count(text[:found[0]], "\n") + 1, 1}, "a merge conflict begins here; resolve it"}
	}
	for i := max(at.line-2, 0); i < min(at.line, len(lines)); i++ {
		if before, _, found := strings.Cut(lines[i], ":\u00a0"); found {
			return mistake{position{i + 1, utf8.RuneCountInString(before) + 2}, noBreakSpace}
		}
	}
	switch {
	case strings.Contains(indent, "\t"):
		return mistake{columnOf(strings.Index(indent, "\t")), "this line is indented with a tab; use spaces"}
	case strings.Contains(indent, "\u00a0"):
		return mistake{columnOf(strings.Index(indent, "\u00a0")), noBreakSpace}
	case strings.HasPrefix(line, "```"):
		return mistake{at, "this is a Markdown code fence; remove it"}
	case says("unknown anchor"), says("alphabetic or numeric"):
		return mistake{at, problem + "; define an &anchor above its *alias, and put quotes around text that " +
			"begins with * or &"}
	case says("expected ',' or ']'"):
		return mistake{opened, "this [ has no matching ]; close it, or put quotes around items that contain {}[]:"}
	case says("expected ',' or '}'"):
		return mistake{opened, "this { has no matching }; close it, separate its keys with commas, " +
			"or put quotes around values that contain {}[]:"}
	case says("unexpected end of stream"), says("unexpected document indicator"):
		return mistake{opened, "this quote is never closed; add the closing one"}
	case says("expected ':'"):
		return mistake{opened, `expected "key: value"; add the colon, with a space after it`}
	case says("escape"), says("hexdecimal"):
		return mistake{at, problem + "; put text with backslashes in 'single quotes'"}
	case says("mapping values are not allowed"):
		return mistake{at, "a colon cannot come here; check the indentation, that the key above has a colon and " +
			"a space, and that a value containing a colon is in quotes"}
	case says("cannot start any token"):
		return mistake{at, "a value cannot begin with this character; put it in quotes, or remove a tab"}
	case at.column == len(indent)+1 && (says("expected key") || says("expected '-'") || says("<document start>")):
		return mistake{at, "this line is out of step with those above it; check its indentation"}
	default:
		return mistake{at, problem + "; check the indentation, brackets and quotes"}
	}
}

const noBreakSpace = "found a no-break space, as pasted from a web page; replace it with an ordinary one"

// mark reads a position from the parser's private state. Its errors have no column, and their line is often that of
// the enclosing block. If the library moves these fields, positions become 1:1 and the tests fail.
func mark(dec *yaml.Decoder, fields ...string) position {
	get := func(last string) int {
		v := reflect.ValueOf(dec)
		for _, name := range append(append([]string{"parser"}, fields...), last) {
			if v = reflect.Indirect(v); v.Kind() != reflect.Struct {
				return 0
			}
			v = v.FieldByName(name)
		}
		if !v.CanInt() {
			return 0
		}
		return int(v.Int())
	}
	return position{get("line") + 1, get("column") + 1}
}
