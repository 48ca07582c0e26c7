package schema

import (
	"encoding/binary"
	"strings"
	"testing"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// perValue times a function that handles n values.
func perValue(b *testing.B, name string, n int, f func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			f()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/value")
	})
}

func benchmarkType[T comparable](b *testing.B, vs []T) {
	key := mustKey[T](b)
	c := key.Codec()
	data, out := c.AppendAll(nil, vs), make([]T, len(vs))
	perValue(b, "AppendAll", len(vs), func() { c.AppendAll(data[:0], vs) })
	perValue(b, "DecodeAll", len(vs), func() { _, _ = c.DecodeAll(data, out) })
	perValue(b, "Size", len(vs), func() {
		for i := range vs {
			c.Size(&vs[i])
		}
	})
	perValue(b, "Hash", len(vs), func() {
		for _, v := range vs {
			key.Hash(v)
		}
	})
}

func words() []string {
	return strings.Fields(strings.Repeat("an egret stands quite still in the shallows ", 128))
}

func BenchmarkString(b *testing.B) {
	vs := words()
	benchmarkType(b, vs)
	perValue(b, "HashByHand", len(vs), func() {
		for _, v := range vs {
			xxh3.HashString(v)
		}
	})
}

func BenchmarkWordCount(b *testing.B) {
	var vs []wordCount
	for i, word := range words() {
		vs = append(vs, wordCount{word, int64(i)})
	}
	benchmarkType(b, vs)

	var data []byte
	encode := func() {
		out := data[:0]
		for _, v := range vs {
			out = binary.AppendVarint(appendString(out, v.Word), v.Count)
		}
		data = out
	}
	encode()
	perValue(b, "AppendByHand", len(vs), encode)
	out := make([]wordCount, len(vs))
	perValue(b, "DecodeByHand", len(vs), func() {
		rest := data
		for i := range out {
			n, width := binary.Uvarint(rest)
			out[i].Word, rest = unsafe.String(&rest[width], n), rest[width+int(n):]
			out[i].Count, width = binary.Varint(rest)
			rest = rest[width:]
		}
	})
	perValue(b, "HashByHand", len(vs), func() {
		for _, v := range vs {
			var buf [64]byte
			xxh3.Hash(binary.LittleEndian.AppendUint64(appendString(buf[:0], v.Word), uint64(v.Count)))
		}
	})
}
