package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const byteOrderMark = "\uFEFF"

// readHead gives a file's first block, or an error if that shows it not to be text that can be cut into lines.
func readHead(f *os.File) (string, error) {
	block := make([]byte, blockSize)
	n, err := f.ReadAt(block, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	head := string(block[:n])
	starts := func(prefix string) bool { return strings.HasPrefix(head, prefix) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return "", fmt.Errorf("%s is UTF-32; convert it with `iconv -f UTF-32 -t UTF-8`", f.Name())
	case starts("\xff\xfe"), starts("\xfe\xff"):
		return "", fmt.Errorf("%s is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`", f.Name())
	case starts("\x1f\x8b"):
		return "", fmt.Errorf("%s is compressed with gzip; unpack it first", f.Name())
	case starts("\x28\xb5\x2f\xfd"):
		return "", fmt.Errorf("%s is compressed with zstd; unpack it first", f.Name())
	case starts("PK\x03\x04"):
		return "", fmt.Errorf("%s is a zip archive or an office document; unpack it, or save it as text", f.Name())
	case strings.Count(head, "\x00") > max(1, len(head)/16): // a stray one is common in logs
		return "", fmt.Errorf("%s is full of zero bytes, so it is binary, or UTF-16 without a byte-order mark; "+
			"convert it to UTF-8 text", f.Name())
	}
	return head, nil
}
