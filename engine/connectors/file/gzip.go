package file

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

const gzipMagic = "\x1f\x8b"

// An unpacker reads the text in a gzip file. A stream can be entered only at its start, so any read but the one that
// follows the last unpacks all that comes before it.
type unpacker struct {
	disk    *disk
	growing bool // a stream that breaks off is still being written

	stream *gzip.Reader // nil after an error or the end, from which it cannot go on
	file   *io.SectionReader
	buffer *bufio.Reader
	offset int64 // in the text
	packed int64 // in the file
}

func (u *unpacker) ReadAt(p []byte, offset int64) (n int, err error) {
	if u.stream == nil || offset < u.offset {
		u.file, u.offset = io.NewSectionReader(u.disk, 0, endless), 0
		u.buffer = bufio.NewReaderSize(u.file, blockSize/2)
		u.stream, err = gzip.NewReader(u.buffer)
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, u.stream, offset-u.offset)
	}
	for err == nil && n < len(p) {
		var more int
		more, err = u.stream.Read(p[n:])
		n += more
	}
	read, _ := u.file.Seek(0, io.SeekCurrent)
	if u.offset, u.packed = offset+int64(n), read-int64(u.buffer.Buffered()); err != nil {
		u.stream, u.buffer = nil, nil
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch broken := errors.Is(err, io.ErrUnexpectedEOF); {
	case broken && u.growing:
		return n, io.EOF
	case broken, corrupt, errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum):
		return n, fmt.Errorf("%s is an incomplete or damaged gzip file (%v); put a whole copy in its place", u.disk.path, err)
	}
	return n, err
}
