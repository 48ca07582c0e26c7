package hosted

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// A bundle is a zip archive. These are its parts, and their names once it is unpacked.
const (
	manifestName = "manifest.json"
	filesFolder  = "files" // the user's
	sdkFolder    = "sdk"   // Python's
)

// bundleMark is the archive's comment, and so the last bytes of a program that carries one.
const bundleMark = "egret hosted topology, version 1"

// A manifest is all that a container needs to arrive at the topology that was submitted.
type manifest struct {
	Name      string            `json:"name"`             // of the file, for messages
	Text      string            `json:"text"`             // the file, or what the script said
	Script    string            `json:"script,omitempty"` // its name among the files
	Args      []string          `json:"args,omitempty"`   // the script's
	Values    map[string]string `json:"values,omitempty"` // of the references in Text
	Overrides map[string]string `json:"overrides,omitempty"`
}

// An entry is a file on its way into a bundle.
type entry struct {
	data       []byte
	executable bool
}

// zipped gives the same bytes for the same content.
func zipped(m manifest, entries map[string]entry) ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	entries[manifestName] = entry{data: text}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range sortedKeys(entries) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if header.SetMode(0o600); entries[name].executable {
			header.SetMode(0o700)
		}
		f, err := w.CreateHeader(header)
		if err == nil {
			_, err = f.Write(entries[name].data)
		}
		if err != nil {
			return nil, err
		}
	}
	err = errors.Join(w.SetComment(bundleMark), w.Close())
	return archive.Bytes(), err
}

// carriesBundle reports whether a file ends in a bundle.
func carriesBundle(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	if _, err := f.Seek(-int64(len(bundleMark)), io.SeekEnd); err != nil {
		return false
	}
	tail, _ := io.ReadAll(f) // what cannot be read is no mark
	return string(tail) == bundleMark
}

// unpack replaces a folder with one that only its owner can enter, and that holds the bundle at the end of a program.
func unpack(program, dir string) error {
	archive, err := zip.OpenReader(program)
	if err != nil {
		return fmt.Errorf("the files in %s: %w", program, err)
	}
	defer archive.Close()
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.Mkdir(filepath.Join(dir, filesFolder), 0o700)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range archive.File {
		if err := extract(root, f); err != nil {
			return fmt.Errorf("unpacking %s into %s: %w", f.Name, dir, err)
		}
	}
	return nil
}

// manifestOf reads the manifest of the bundle at the end of a program.
func manifestOf(program string) (m manifest, err error) {
	archive, err := zip.OpenReader(program)
	if err != nil {
		return m, fmt.Errorf("the files in %s: %w", program, err)
	}
	defer archive.Close()
	text, err := fs.ReadFile(archive, manifestName)
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	return m, err
}

// extract makes only plain files, and root keeps them within its folder, whatever the archive says.
func extract(root *os.Root, f *zip.File) error {
	from, err := f.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	if err := root.MkdirAll(path.Dir(f.Name), 0o700); err != nil {
		return err
	}
	to, err := root.OpenFile(f.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode()&0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
