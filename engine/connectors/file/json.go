package file

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/egret-stream/egret/engine"
)

// JSONLines gives a T for each line of the files at a path, decoded by [encoding/json]. Blank lines are passed over.
func JSONLines[T any](path string, options ...Option) engine.Source[T, Position] {
	return &source[T]{config: newConfig(path, false, options), format: func(s *scanner) (decoder[T], error) {
		s.blank = " \t"
		var buffer []byte
		return func(line string) (tuple T, err error) {
			if strings.TrimSpace(line) == "null" { // which would silently become a zero T
				return tuple, errors.New("the record is null")
			}
			data := append(buffer[:0], line...)
			if len(data) <= blockSize {
				buffer = data
			}
			err = json.Unmarshal(data, &tuple)
			return tuple, err
		}, nil
	}}
}
