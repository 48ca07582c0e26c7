package storage

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
)

// Open gives the storage at a URL such as file:///srv/egret. It touches nothing until the storage is used.
func Open(address string, _ Credentials) (Storage, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("storage: %w; write it as file:///absolute/path", err)
	}
	switch {
	case u.Scheme != "file" && u.Scheme != "":
		return nil, fmt.Errorf("storage %q: %s is not supported; use a folder that every node shares, "+
			"as file:///absolute/path", u.Redacted(), u.Scheme)
	case u.Scheme == "" || u.Host != "" || u.User != nil || !filepath.IsAbs(u.Path):
		return nil, fmt.Errorf("storage %q is not a folder's URL; write it as file:///absolute/path", u.Redacted())
	case u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("storage %q takes no options; in a path, write ? as %%3F and # as %%23", address)
	}
	return NewDir(u.Path), nil
}

func isS3(address string) bool { return strings.HasPrefix(address, "s3://") }
