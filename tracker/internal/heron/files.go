package heron

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"strconv"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/tracker/internal/web"
)

// The files of a container are a fiction: one folder, with the container's log, and each instance's lines of it.
// A path is only ever compared with their names, and so cannot lead to anything else.

const (
	logFolder   = "log-files"
	maxChunk    = 1 << 20
	maxDownload = 16 << 20
	toTheEnd    = -1
)

func logPath(id string) string { return logFolder + "/" + id + ".log.0" }

// files gives the lines that make up each file of the container that the request names, by path.
func (s *subject) files() (map[string]admin.LogsRequest, error) {
	id, err := web.Int(s.Request, "container", 0, 0, math.MaxInt32)
	if err := errors.Join(s.require("container"), err); err != nil {
		return nil, err
	}
	files := map[string]admin.LogsRequest{logPath("container_" + strconv.Itoa(id)): {Container: id}}
	for _, in := range s.instances() {
		if in.Container == id {
			files[logPath(in.id)] = admin.LogsRequest{Container: id, Instance: in.Name}
		}
	}
	return files, nil
}

// askedPath undoes the escaping with which a listing gives each path, as Heron does.
func (s *subject) askedPath() string {
	asked := s.FormValue("path")
	if plain, err := url.QueryUnescape(asked); err == nil {
		asked = plain
	}
	return path.Clean(asked)
}

func (s *subject) askedFile() (admin.LogsRequest, error) {
	files, err := s.files()
	if err := errors.Join(err, s.require("path")); err != nil {
		return admin.LogsRequest{}, err
	}
	file, ok := files[s.askedPath()]
	if !ok {
		return file, fmt.Errorf("%q is not one of the container's logs; containerfilestats with path=%s lists them", s.askedPath(), logFolder)
	}
	return file, nil
}

// scan passes each line of a file to visit, with its offset, and gives the file's size.
func (s *subject) scan(file admin.LogsRequest, visit func(offset int, line string)) (size int, err error) {
	err = s.fleet.Logs(s.Context(), s.ID, file, func(line admin.LogLine) {
		visit(size, line.Text+"\n")
		size += len(line.Text) + 1
	})
	return size, err
}

// sizes measures all of one container's files in a single reading of its log.
func (s *subject) sizes(files map[string]admin.LogsRequest) (map[string]int, error) {
	var whole admin.LogsRequest
	for _, file := range files {
		whole.Container = file.Container
	}
	sizes := map[string]int{}
	return sizes, s.fleet.Logs(s.Context(), s.ID, whole, func(line admin.LogLine) {
		for name, file := range files {
			if line.Of(file.Instance) {
				sizes[name] += len(line.Text) + 1
			}
		}
	})
}

func (s *subject) fileStats() (any, error) {
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	stat := func(name, mode string, size int) object {
		return object{"formatted_stat": fmt.Sprintf("%s %10d", mode, size), "is_dir": mode[0] == 'd', "path": url.QueryEscape(name)}
	}
	const folder, regular = "dr-xr-xr-x", "-r--r--r--"
	switch s.askedPath() {
	case ".":
		return object{logFolder: stat(logFolder, folder, 0)}, nil
	case logFolder:
		sizes, err := s.sizes(files)
		listing := object{"..": stat(".", folder, 0)}
		for name := range files {
			listing[path.Base(name)] = stat(name, regular, sizes[name])
		}
		return listing, err
	}
	return nil, fmt.Errorf("%q is not a folder of logs; the only one is %s", s.askedPath(), logFolder)
}

// fileData gives a stretch of a file. An offset of -1 is its end, which is how a client learns its size.
func (s *subject) fileData() (any, error) {
	file, fileErr := s.askedFile()
	offset, offsetErr := web.Int(s.Request, "offset", toTheEnd, toTheEnd, math.MaxInt32)
	length, lengthErr := web.Int(s.Request, "length", toTheEnd, toTheEnd, math.MaxInt)
	if err := errors.Join(fileErr, offsetErr, lengthErr); err != nil {
		return nil, err
	}
	if length == toTheEnd || length > maxChunk {
		length = maxChunk
	}
	var data []byte
	size, err := s.scan(file, func(at int, line string) {
		if from, to := max(offset-at, 0), min(offset+length-at, len(line)); offset != toTheEnd && from < to {
			data = append(data, line[from:to]...)
		}
	})
	if offset == toTheEnd {
		offset = size
	}
	return object{"offset": offset, "length": len(data), "data": string(data)}, err
}

// fileDownload gives the whole of a file, or the end of a large one.
func (s *subject) fileDownload() (any, error) {
	file, err := s.askedFile()
	if err != nil {
		return nil, err
	}
	var data []byte
	_, err = s.scan(file, func(_ int, line string) {
		data = append(data, line...)
		data = data[max(len(data)-maxDownload, 0):]
	})
	return web.File{Name: path.Base(s.askedPath()), Data: data}, err
}
