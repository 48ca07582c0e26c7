// Package yamlfile is the one loader of policy, scenario, cluster and topology files. It is lenient about how a file
// was saved and strict about what it says, and it reports all mistakes together, each with its place and likely fix:
//
//	f, err := yamlfile.Read(path)
//	if err != nil {
//		return err
//	}
//	f.Decode(&policy)
//	if policy.Min > policy.Max {
//		f.Errorf(yamlfile.Path{"min"}, "min %d is above max %d", policy.Min, policy.Max)
//	}
//	return f.Err()
//
// A file is at most 1 MiB. With its aliases expanded it holds at most 100,000 keys and values and 4 MiB of text,
// nested at most 64 deep. A key that begins with "x-" and only holds an anchor for use elsewhere is ignored.
package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

const (
	maxFileBytes     = 1 << 20
	maxExpandedBytes = 4 << 20
	maxNodes         = 100_000
	maxDepth         = 64
	maxShownErrors   = 100
)

// File is a parsed file and the mistakes found in it so far. It is not safe for concurrent use.
type File struct {
	name     string
	root     *node
	mistakes []mistake
}

// Path leads from the top of a file to a value: strings are keys, and ints are list indexes or integer keys.
type Path []any

type position struct{ line, column int }

type mistake struct {
	position
	text string
}

// Read reads and parses the file at path.
func Read(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	data, err := io.ReadAll(io.LimitReader(in, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse parses data, which errors will call name. It fails only if there is nothing to go on with, as after a syntax
// error. Other mistakes, such as a repeated key, wait for [File.Err].
func Parse(name string, data []byte) (*File, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than the limit of 1 MiB; check that it is the right one", name)
	}
	f := &File{name: name}
	doc, ok := f.parseDocument(string(ToUTF8(data)))
	if !ok {
		return nil, f.Err()
	}
	b := builder{file: f}
	if f.root = b.build(doc, 0); b.gaveUp {
		return nil, f.Err()
	}
	return f, nil
}

// Decode stores the whole file in what into points to, as [Value.Decode] does. Mistakes wait for [File.Err].
func (f *File) Decode(into any) {
	Value{file: f, node: f.root}.Decode(into)
}

// Has reports whether the file gives a value at path. A null counts as left out.
func (f *File) Has(path Path) bool {
	n := f.root
	for _, step := range path {
		if n, _ = n.child(step); n == nil {
			return false
		}
	}
	return n.kind != Null
}

// Errorf adds a mistake at the key or list item that path leads to, or at its nearest ancestor if the file leaves it
// out. It adds nothing if that value could not be decoded: the caller has then judged a default, not the user's value.
func (f *File) Errorf(path Path, format string, args ...any) {
	n, at := f.root, f.root.position
	for _, step := range path {
		child, childAt := n.child(step)
		if child == nil {
			break
		}
		n, at = child, childAt
	}
	if !n.refused {
		f.errorAt(at, format, args...)
	}
}

func (f *File) errorAt(at position, format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")
	f.mistakes = append(f.mistakes, mistake{at, text})
}

// Err returns all mistakes in the order of the file, one a line as "file:line:column: text", or nil if there are none.
func (f *File) Err() error {
	slices.SortFunc(f.mistakes, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column), cmp.Compare(a.text, b.text))
	})
	// A mistake under an anchor is found once for each alias.
	f.mistakes = slices.Compact(f.mistakes)

	var errs []error
	for i, m := range f.mistakes {
		if i == maxShownErrors {
			errs = append(errs, fmt.Errorf("%s: and %d more", f.name, len(f.mistakes)-i))
			break
		}
		errs = append(errs, fmt.Errorf("%s:%d:%d: %s", f.name, m.line, m.column, m.text))
	}
	return errors.Join(errs...)
}
