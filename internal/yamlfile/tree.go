package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kind is the shape of a value.
type Kind int

// The kinds. Null is a key with nothing after it, ~ or null.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// A node is a value with its aliases and merge keys expanded.
type node struct {
	position
	kind    Kind
	text    string // of a scalar
	tag     string // the type that YAML itself would give a scalar
	items   []*node
	entries []entry // in the file's order, merged ones last; no key twice

	plain    bool // a scalar without quotes
	anchored bool
	refused  bool // a mistake has been reported for this value
}

type entry struct {
	key   string
	at    position
	value *node
}

// child returns the value under one step of a Path and the place of its key, or nil.
func (n *node) child(step any) (*node, position) {
	if i, ok := step.(int); ok && i >= 0 && i < len(n.items) {
		return n.items[i], n.items[i].position
	}
	key := fmt.Sprint(step)
	for _, e := range n.entries {
		if e.key == key {
			return e.value, e.at
		}
	}
	return nil, position{}
}

// A builder expands the parser's nodes, within the limits.
type builder struct {
	file         *File
	nodes, bytes int
	gaveUp       bool
}

func (b *builder) build(y *yaml.Node, depth int) *node {
	n := &node{position: position{y.Line, y.Column}, anchored: y.Anchor != ""}
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if !b.fits(n.position, len(y.Value), depth) {
		return n
	}
	if y.Style&yaml.TaggedStyle != 0 && !isCoreTag(y.Tag) {
		b.file.errorAt(n.position, "the tag %s has no meaning here; put quotes around text that begins with !",
			quote(y.Tag))
		n.refused = true
		return n
	}
	switch {
	case y.Kind == yaml.SequenceNode:
		n.kind = List
		for _, item := range y.Content {
			n.items = append(n.items, b.build(item, depth+1))
		}
	case y.Kind == yaml.MappingNode:
		n.kind, n.entries = Map, b.buildEntries(y.Content, depth+1)
	case y.Tag != "!!null":
		n.kind, n.text, n.tag = Scalar, y.Value, y.Tag
		if n.plain = y.Style == 0; n.plain {
			b.checkPasted(n)
		}
	}
	return n
}

func (b *builder) fits(at position, bytes, depth int) bool {
	b.nodes++
	b.bytes += bytes
	switch {
	case b.gaveUp:
	case depth > maxDepth:
		b.file.errorAt(at, "values nest more than %d deep; check for an alias within its own anchor", maxDepth)
	case b.nodes > maxNodes || b.bytes > maxExpandedBytes:
		b.file.errorAt(at, "with its aliases expanded, the file passes the limit of 100,000 values or 4 MiB here; "+
			"make it smaller")
	default:
		return true
	}
	b.gaveUp = true
	return false
}

func isCoreTag(tag string) bool {
	switch tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map", "!!merge":
		return true
	}
	return false
}

// checkPasted catches what word processors and web pages do to unquoted text, which would otherwise be read as part
// of the value.
func (b *builder) checkPasted(n *node) {
	switch {
	case strings.IndexAny(n.text, "“”„‘’") == 0:
		b.file.errorAt(n.position, `%s has typographic quotes; use " or '`, quote(n.text))
	case strings.Trim(n.text, "\u00a0") != n.text, strings.Contains(n.text, ":\u00a0"):
		b.file.errorAt(n.position, noBreakSpace)
	default:
		return
	}
	n.refused = true
}

func (b *builder) buildEntries(keysAndValues []*yaml.Node, depth int) []entry {
	var entries, merged []entry
	seen := map[string]position{}
	for i := 0; i+1 < len(keysAndValues); i += 2 {
		key, value := b.build(keysAndValues[i], depth), b.build(keysAndValues[i+1], depth)
		first, repeated := seen[key.text]
		switch {
		case b.gaveUp:
			return nil
		case key.refused:
		case key.kind != Scalar:
			b.file.errorAt(key.position, "a key must be a name; put quotes around one such as null, "+
				"and fill in any {{placeholder}}")
		case key.tag == "!!merge":
			merged = append(merged, b.mergedEntries(value)...)
		case repeated:
			b.file.errorAt(key.position, "the key %s is already set on line %d; keep one of the two",
				quote(key.text), first.line)
		default:
			seen[key.text] = key.position
			entries = append(entries, entry{key.text, key.position, value})
		}
	}
	for _, e := range merged {
		if _, overridden := seen[e.key]; !overridden {
			seen[e.key] = e.at
			entries = append(entries, e)
		}
	}
	return entries
}

func (b *builder) mergedEntries(value *node) (entries []entry) {
	sources := value.items
	if value.kind != List {
		sources = []*node{value}
	}
	for _, source := range sources {
		if source.kind != Map {
			b.file.errorAt(source.position, "only maps can be merged; write <<: *name, where &name marks a map")
		}
		entries = append(entries, source.entries...)
	}
	return entries
}
