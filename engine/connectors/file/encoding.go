package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

const byteOrderMark = "\uFEFF"

// A head is the first block of a file's text.
type head struct {
	text       string
	compressed bool
	stored     int64 // the bytes that it takes in the file
}

// readHead gives a file's head, or an error if that shows it not to be text that can be cut into lines.
func readHead(d *disk, growing bool) (head, error) {
	block := make([]byte, blockSize)
	n, err := d.ReadAt(block, 0)
	h := head{compressed: bytes.HasPrefix(block[:n], []byte(gzipMagic)), stored: int64(n)}
	if h.compressed {
		u := unpacker{disk: d, growing: growing}
		n, err = u.ReadAt(block, 0)
		h.stored = u.packed
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return h, err
	}
	h.text = string(block[:n])
	return h, checkText(d.path, h.text)
}

func checkText(path, head string) error {
	starts := func(prefix string) bool { return strings.HasPrefix(head, prefix) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return fmt.Errorf("%s is UTF-32; convert it with `iconv -f UTF-32 -t UTF-8`", path)
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return fmt.Errorf("%s is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`", path)
	case starts(gzipMagic):
		return fmt.Errorf("%s is compressed with gzip twice; unpack it once", path)
	case packing(head) != "":
		return fmt.Errorf("%s is packed with %s; unpack it first", path, packing(head))
	case starts("PAR1\x15"), starts("Obj\x01"):
		return fmt.Errorf("%s is Parquet or Avro; convert it to JSON Lines or CSV", path)
	case starts("PK\x03\x04"):
		return fmt.Errorf("%s is a zip archive or an office document; unpack it, or save it as text", path)
	case strings.Count(head, "\x00") > max(1, len(head)/16): // a stray one is common in logs
		return fmt.Errorf("%s is full of zero bytes, so it is binary, or UTF-16 without a byte-order mark; "+
			"convert it to UTF-8 text", path)
	}
	return nil
}

// packing names the program that has packed a file, if it is a common one that a source cannot undo.
func packing(head string) string {
	has := func(at int, magic string) bool { return strings.HasPrefix(head[min(at, len(head)):], magic) }
	switch {
	case has(0, "\x28\xb5\x2f\xfd"):
		return "zstd"
	case has(0, "BZh") && has(4, "1AY&SY"):
		return "bzip2"
	case has(0, "\xfd7zXZ\x00"):
		return "xz"
	case has(0, "\x04\x22\x4d\x18"):
		return "lz4"
	case has(0, "7z\xbc\xaf"):
		return "7-Zip"
	case has(256, "\x00ustar"):
		return "tar"
	}
	return ""
}
