// Package storage owns the bulk store of a cluster, which holds artifacts, plans and checkpoints.
package storage

import (
	"context"
	"errors"
)

// A Storage holds files that are written once. Names are relative, with "/" between their elements.
type Storage interface {
	// Put writes a file of some pieces, end to end. It appears whole or not at all, and is durable when Put returns.
	// Writers keep their names unique, so a second Put of a name is a retry, and succeeds.
	Put(ctx context.Context, name string, data ...[]byte) error

	// PutProgram is Put for an executable. It says where every node finds it.
	PutProgram(ctx context.Context, name string, data []byte) (Program, error)

	// Get reads a file, or fails with ErrNotFound.
	Get(ctx context.Context, name string) ([]byte, error)

	// GetRange reads size bytes from offset, and fails with io.ErrUnexpectedEOF if the file ends before them.
	GetRange(ctx context.Context, name string, offset, size int64) ([]byte, error)

	// List gives the sorted names of all files below a folder, at any depth; a missing folder has none.
	List(ctx context.Context, folder string) ([]string, error)

	// Delete removes a file, or a folder with all below it. Deleting what is missing succeeds.
	Delete(ctx context.Context, name string) error

	// Tidy removes what writers that died have left below a folder. A write that is under way starts again.
	Tidy(ctx context.Context, folder string) error

	// Address gives a file's or folder's URL, as users see it. For Open, one in S3 lacks the storage's options.
	Address(name string) string
}

// A Program is where an executable is: either at a Path that all nodes share, or in an Object that each must fetch.
type Program struct {
	Path   string // absolute
	Object *Object
}

// An Object is a file in S3. Fetching it takes the storage's Credentials.
type Object struct {
	Endpoint string // such as https://s3.eu-west-1.amazonaws.com or http://10.0.0.5:8333
	Region   string
	Bucket   string
	Key      string
	SHA256   string // of the contents, in hex
}

// ErrNotFound says that a file is missing.
var ErrNotFound = errors.New("no such file")

// ErrDamaged says that a file is not what was written. Only Get from S3 can tell.
var ErrDamaged = errors.New("its checksum is wrong")
