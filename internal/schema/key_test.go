package schema

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"
	"pgregory.net/rapid"
)

func mustKey[K comparable](t testing.TB) *Key[K] {
	t.Helper()
	key, err := KeyFor[K]()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func checkHash[K comparable](t *testing.T, k K, want uint64) {
	t.Helper()
	if got := mustKey[K](t).Hash(k); got != want {
		t.Errorf("%T %v hashes to %#x, want %#x", k, k, got, want)
	}
}

// The values come from the reference C implementation of XXH3. Changing one strands every checkpoint.
func TestHashesNeverChange(t *testing.T) {
	const one, minusOne = 0x2fbc593564db792e, 0x5111c7e47d784413
	type name string
	checkHash(t, "", 0x2d06800538d394c2)
	checkHash(t, "the", 0xcb1283631cf33d7d)
	checkHash(t, name("the"), 0xcb1283631cf33d7d)
	checkHash(t, 1, one)
	checkHash(t, uint8(1), one)
	checkHash(t, true, one)
	checkHash(t, time.Nanosecond, one)
	checkHash(t, int8(-1), minusOne)
	checkHash(t, int16(-1), minusOne)
	checkHash(t, int32(-1), minusOne)
	checkHash(t, int64(-1), minusOne)
	checkHash(t, uint32(1<<32-1), 0xf0229c562a278d89)
	checkHash(t, [3]byte{'t', 'h', 'e'}, 0xcb1283631cf33d7d)
	checkHash(t, wordCount{"the", 1}, 0xc12dc51e9e9aef99)
	checkHash(t, [2]string{"ab", "c"}, 0xc6041cee400b7013)
}

func TestStructKeysOfAnyLengthHashTheirCanonicalBytesWithoutAllocating(t *testing.T) {
	type long struct {
		Text string
		N    int8
		ID   [2]byte
	}
	key := mustKey[long](t)
	for n := range 2500 {
		k := long{strings.Repeat("x", n), -1, [2]byte{1, 2}}
		canonical := append(binary.AppendUvarint(nil, uint64(n)), k.Text+"\xff\xff\xff\xff\xff\xff\xff\xff\x01\x02"...)
		if key.Hash(k) != xxh3.Hash(canonical) {
			t.Fatalf("wrong hash with %d bytes of text", n)
		}
		if allocs := testing.AllocsPerRun(5, func() { key.Hash(k) }); allocs != 0 {
			t.Fatalf("%v allocations with %d bytes of text", allocs, n)
		}
	}
}

func TestHashDoesNotMakeItsKeyEscape(t *testing.T) {
	text, pair, word := mustKey[string](t), mustKey[wordCount](t), []byte("word")
	allocs := testing.AllocsPerRun(100, func() {
		text.Hash(string(word))
		pair.Hash(wordCount{string(word), 1})
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestCloneSharesNoMemory(t *testing.T) {
	buffer := strings.Repeat("word", 100)
	k := [2]wordCount{{buffer[:4], 1}, {buffer[4:8], 2}}
	clone := mustKey[[2]wordCount](t).Clone(k)
	for i := range k {
		if clone[i] != k[i] || unsafe.StringData(clone[i].Word) == unsafe.StringData(k[i].Word) {
			t.Errorf("item %d: %v is no copy of %v", i, clone[i], k[i])
		}
	}
}

func TestFormatIsOneShortLine(t *testing.T) {
	text := mustKey[string](t)
	for got, want := range map[string]string{
		text.Format("a\n\x1b[2J"):                         `"a\n\x1b[2J"`,
		text.Format(strings.Repeat("é", 100)):             `"` + strings.Repeat("é", 62) + "…",
		mustKey[wordCount](t).Format(wordCount{"the", 3}): `{Word:"the" Count:3}`,
		mustKey[[2]byte](t).Format([2]byte{1, 255}):       "01ff",
		mustKey[time.Duration](t).Format(time.Minute):     "1m0s",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func keyRefusal[K comparable]() error {
	_, err := KeyFor[K]()
	return err
}

func TestUnsoundKeysAreRefusedWithAWayOut(t *testing.T) {
	type point struct{ X [2]float64 }
	type cached struct {
		N int `egret:"-"`
	}
	for want, err := range map[string]error{
		"point.X[] has type float64": keyRefusal[point](),
		"round it to an integer":     keyRefusal[float32](),
		"UnixNano()":                 keyRefusal[time.Time](),
		"the value that it points":   keyRefusal[*string](),
		"use a string, an integer":   keyRefusal[any](),
		"unequal keys would merge":   keyRefusal[cached](),
		"an array of its bytes":      keyRefusal[netip.Addr](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// State tables rely on this, so it is shown: by trying all of the shortest, and by undoing the hash of the others.
func TestShortStringsOfOneLengthHaveDifferentHashes(t *testing.T) {
	keys, _ := KeyFor[string]()
	for length, step := range map[int]int{1: 1, 2: 1, 3: 37} {
		seen := map[uint64]bool{}
		for n := 0; n < 1<<(8*length); n += step {
			hash := keys.Hash(string(binary.LittleEndian.AppendUint32(nil, uint32(n))[:length]))
			if seen[hash] {
				t.Fatalf("two strings of %d bytes have the hash %x", length, hash)
			}
			seen[hash] = true
		}
	}
	const prime = 0x9fb21c651e98df25
	inverse := uint64(1)
	for range 6 {
		inverse *= 2 - prime*inverse
	}
	// salt is the hash undone, less the string's bytes. It is the same for all only if the hash determines them.
	salt := func(s []byte) uint64 {
		h := keys.Hash(string(s))
		h = (h ^ h>>28 ^ h>>56) * inverse
		h = (h ^ (h>>35 + uint64(len(s)))) * inverse
		for range 63 {
			h ^= bits.RotateLeft64(h, 49) ^ bits.RotateLeft64(h, 24)
		}
		return h ^ uint64(binary.LittleEndian.Uint32(s))<<32 ^ uint64(binary.LittleEndian.Uint32(s[len(s)-4:]))
	}
	rapid.Check(t, func(t *rapid.T) {
		if s := rapid.SliceOfN(rapid.Byte(), 4, HashIdentifies).Draw(t, "string"); salt(s) != salt([]byte("four")) {
			t.Fatalf("the hash of %q cannot be undone", s)
		}
	})
}

func TestARulerAgreesWithSize(t *testing.T) {
	type flat struct {
		N    int32
		Name string
		Body []byte
	}
	codec, _ := For[flat]()
	v, ruler := flat{1, "name", make([]byte, 100)}, codec.Ruler()
	if got := ruler.Size(unsafe.Pointer(&v)); got != codec.Size(&v) {
		t.Errorf("got %d, want %d", got, codec.Size(&v))
	}
	lists, _ := For[[]string]()
	if ruler = lists.Ruler(); ruler.Size(nil) < 1<<30 {
		t.Error("a list has been measured without a look at its items")
	}
}
