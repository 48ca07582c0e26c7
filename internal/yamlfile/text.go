package yamlfile

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// ToUTF8 returns the text of a file without its byte-order mark, converted from UTF-16 if need be, and with "\n" at
// the end of lines. Text in any other encoding keeps its bytes, since nothing in it tells which encoding that is.
func ToUTF8(data []byte) []byte {
	if order, ok := utf16Order(data); ok {
		// This decoder never fails: it replaces what it cannot read.
		data, _ = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

// utf16Order recognises UTF-16 by its byte-order mark, or else by the zero byte in an ASCII first character.
func utf16Order(data []byte) (order unicode.Endianness, ok bool) {
	switch {
	case len(data) < 2:
		return order, false
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

// checkCharacters reports the first character that is not plain text. The YAML parser would give no line for it.
func (f *File) checkCharacters(text string) bool {
	at := position{1, 1}
	for i, r := range text {
		switch {
		case r == '\n':
			at = position{at.line + 1, 0}
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			f.errorAt(at, "the byte %#x is not UTF-8; save the file as UTF-8", text[i])
			return false
		case r < ' ' && r != '\t', r >= 0x7f && r < 0xa0, r == 0xfffe, r == 0xffff:
			f.errorAt(at, "found the control character %U; remove it, or save the file as plain UTF-8 text", r)
			return false
		}
		at.column++
	}
	return true
}

// quote makes a user's text safe and short enough for a message.
func quote(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	return strconv.Quote(text)
}
