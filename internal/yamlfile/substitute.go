package yamlfile

import "go.yaml.in/yaml/v3"

// Substitute replaces the text of every value, but of no key, with what expand makes of it. The result is never
// parsed, so it cannot change the file's shape; without quotes it may become a number or a boolean. An error from
// expand is a mistake at that value.
func (f *File) Substitute(expand func(text string) (string, error)) {
	f.substitute(f.root, expand)
}

func (f *File) substitute(n *node, expand func(string) (string, error)) {
	for _, item := range n.items {
		f.substitute(item, expand)
	}
	for _, e := range n.entries {
		f.substitute(e.value, expand)
	}
	if n.kind != Scalar || n.refused {
		return
	}
	switch text, err := expand(n.text); {
	case err != nil:
		f.errorAt(n.position, "%v", err)
		n.refused = true
	case text != n.text && n.plain:
		n.text, n.tag = text, (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).ShortTag()
	default:
		n.text = text
	}
}
