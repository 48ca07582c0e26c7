package storage

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
)

type memory struct {
	mu    sync.Mutex
	files map[string][]byte // the contents are never changed
}

// NewMemory gives an empty storage for tests. It has no goroutine, timer or channel, so it works inside and across
// testing/synctest bubbles. Its programs cannot be run, and Open does not accept its addresses.
func NewMemory() Storage {
	return &memory{files: map[string][]byte{}}
}

func (m *memory) Put(ctx context.Context, name string, data ...[]byte) error {
	if err := admit(ctx, name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files[name] = bytes.Join(data, nil)
	return nil
}

func (m *memory) PutProgram(ctx context.Context, name string, data []byte) (Program, error) {
	if err := m.Put(ctx, name, data); err != nil {
		return Program{}, err
	}
	return Program{Path: path.Join("/memory", name)}, nil
}

func (m *memory) Get(ctx context.Context, name string) ([]byte, error) {
	data, err := m.find(ctx, name)
	return slices.Clone(data), err
}

func (m *memory) GetRange(ctx context.Context, name string, offset, size int64) ([]byte, error) {
	data, err := m.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := checkRange(offset, size, int64(len(data))); err != nil {
		return nil, fmt.Errorf("read %s: %w", m.Address(name), err)
	}
	return slices.Clone(data[offset : offset+size]), nil
}

func (m *memory) find(ctx context.Context, name string) ([]byte, error) {
	if err := admit(ctx, name); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	data, ok := m.files[name]
	if !ok {
		return nil, fmt.Errorf("read %s: %w", m.Address(name), ErrNotFound)
	}
	return data, nil
}

func (m *memory) List(ctx context.Context, folder string) ([]string, error) {
	folder, err := admitFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var names []string
	for name := range m.files {
		if folder == "." || strings.HasPrefix(name, folder+"/") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (m *memory) Delete(ctx context.Context, name string) error {
	if err := admit(ctx, name); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.files, func(file string, _ []byte) bool {
		return file == name || strings.HasPrefix(file, name+"/")
	})
	return nil
}

func (m *memory) Tidy(ctx context.Context, folder string) error { return admit(ctx, folder) }

func (m *memory) Address(name string) string {
	return (&url.URL{Scheme: "memory", Path: path.Join("/", name)}).String()
}
