package storage

import (
	"fmt"
	"net/url"
	"path/filepath"
)

// Open gives the storage at file:///absolute/path or at s3://bucket/prefix. The latter takes the options endpoint,
// region and containers, as in ?endpoint=https://host:port&region=eu-west-1, and by default means AWS.
//
// Open touches nothing until the storage is used.
func Open(address string, credentials Credentials) (Storage, error) {
	if isS3(address) {
		l, err := parseS3(address)
		if err != nil {
			return nil, err
		}
		s, err := newS3(l, credentials)
		if err != nil {
			return nil, err
		}
		return s, nil
	}
	const forms = "write it as file:///absolute/path or s3://bucket/prefix"
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("storage: %w; %s", err, forms)
	}
	switch {
	case u.Scheme != "file" && u.Scheme != "":
		return nil, fmt.Errorf("storage %q: %s is not supported; %s", u.Redacted(), u.Scheme, forms)
	case u.Scheme == "" || u.Host != "" || u.User != nil || !filepath.IsAbs(u.Path):
		return nil, fmt.Errorf("storage %q is not a folder's URL; %s", u.Redacted(), forms)
	case u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("storage %q takes no options; in a path, write ? as %%3F and # as %%23", address)
	}
	return NewDir(u.Path), nil
}
