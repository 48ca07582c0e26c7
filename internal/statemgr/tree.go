package statemgr

import (
	"context"
	"errors"
	"maps"
	"path"
	"strings"
)

// A node's zero value stands for a missing one.
type node struct {
	Data    []byte
	Version Version
	Holder  string // the lease that owns an ephemeral node
}

// contents gives a copy of the data, which is nil only for a missing node.
func (n node) contents() []byte {
	if n.Version == 0 {
		return nil
	}
	return append([]byte{}, n.Data...)
}

// A tree is the whole state of the file and memory backends. Its methods change nothing when they fail.
type tree struct {
	Clock Version         // the last version given out
	Nodes map[string]node // by path; every node's parents are there too, but not the root
}

func (t tree) clone() tree {
	nodes := make(map[string]node, len(t.Nodes)+1)
	maps.Copy(nodes, t.Nodes)
	return tree{Clock: t.Clock, Nodes: nodes}
}

func (t *tree) set(name string, data []byte, holder string) Version {
	t.Clock++
	t.Nodes[name] = node{Data: data, Version: t.Clock, Holder: holder}
	return t.Clock
}

// create makes a persistent node and its parents, or, given a holder, an ephemeral node alone.
func (t *tree) create(name string, data []byte, holder string) (Version, error) {
	if t.Nodes[name].Version != 0 {
		return 0, ErrExists
	}
	if parent := path.Dir(name); parent != "." {
		switch p, ok := t.Nodes[parent]; {
		case p.Holder != "":
			return 0, errEphemeral
		case !ok && holder != "":
			return 0, ErrNotFound
		case !ok:
			if _, err := t.create(parent, nil, ""); err != nil {
				return 0, err
			}
		}
	}
	return t.set(name, data, holder), nil
}

func (t *tree) put(name string, data []byte, version Version) (Version, error) {
	n, ok := t.Nodes[name]
	if !ok {
		return 0, ErrNotFound
	}
	if n.Version != version {
		return 0, ErrConflict
	}
	return t.set(name, data, n.Holder), nil
}

func (t *tree) remove(name string) error {
	if _, ok := t.Nodes[name]; !ok {
		return ErrNotFound
	}
	maps.DeleteFunc(t.Nodes, func(other string, _ node) bool {
		return other == name || strings.HasPrefix(other, name+"/")
	})
	return nil
}

func (t *tree) children(name string) []string {
	var names []string
	for other := range t.Nodes {
		if parent, base := path.Split(other); strings.TrimSuffix(parent, "/") == name {
			names = append(names, base)
		}
	}
	return names
}

// A treeStore keeps a tree as one value.
type treeStore interface {
	// view gives the present tree, which must not be changed.
	view(ctx context.Context) (tree, error)
	// update applies change to a copy of the present tree, perhaps several times, and keeps it if that succeeds.
	update(ctx context.Context, change func(*tree) error) error
}

// treeCalls is the part of a backend that follows from a treeStore.
type treeCalls struct{ store treeStore }

func (c treeCalls) get(ctx context.Context, path string) (node, error) {
	t, err := c.store.view(ctx)
	n, ok := t.Nodes[path]
	if err == nil && !ok {
		err = ErrNotFound
	}
	return n, err
}

func (c treeCalls) list(ctx context.Context, path string) ([]string, error) {
	t, err := c.store.view(ctx)
	return t.children(path), err
}

func (c treeCalls) create(ctx context.Context, path string, data []byte) (v Version, err error) {
	err = c.store.update(ctx, func(t *tree) (err error) {
		v, err = t.create(path, data, "")
		return err
	})
	return v, err
}

func (c treeCalls) put(ctx context.Context, path string, data []byte, version Version) (v Version, err error) {
	err = c.store.update(ctx, func(t *tree) (err error) {
		v, err = t.put(path, data, version)
		return err
	})
	return v, err
}

func (c treeCalls) remove(ctx context.Context, path string) error {
	err := c.store.update(ctx, func(t *tree) error { return t.remove(path) })
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
