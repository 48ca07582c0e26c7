package schema

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// maxFormatted is the most characters that Format returns.
const maxFormatted = 64

// Format writes k for people, on one short line: "the", 42, or {Region:"eu" ID:7}.
func (key *Key[K]) Format(k K) string {
	text := []rune(format(reflect.ValueOf(k)))
	if len(text) > maxFormatted {
		text = append(text[:maxFormatted-1], '…')
	}
	return string(text)
}

func format(v reflect.Value) string {
	if v.CanInterface() {
		if s, ok := v.Interface().(fmt.Stringer); ok {
			quoted := strconv.Quote(s.String())
			return quoted[1 : len(quoted)-1]
		}
	}
	var parts []string
	switch v.Kind() {
	case reflect.String:
		return strconv.Quote(v.String())
	case reflect.Struct:
		for f, field := range v.Fields() {
			if !leftOut(f) {
				parts = append(parts, f.Name+":"+format(field))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			b := make([]byte, v.Len())
			for i := range b {
				b[i] = byte(v.Index(i).Uint())
			}
			return hex.EncodeToString(b)
		}
		for i := range v.Len() {
			parts = append(parts, format(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	default:
		return fmt.Sprint(v)
	}
}
