// Package schema owns the bytes of tuples, keys and checkpointed state. It derives a [Type] from a Go type and
// compiles a [Codec] or a [Key] for it. Deriving is slow and using is fast, so keep what [For] and [KeyFor] return.
//
// Both formats below are fixed: checkpoints hold them, and programs in other languages read and write them.
//
// # Values
//
// A value carries no tags; its reader must know its Type. A varint is unsigned LEB128. A zigzag is the varint of 2n
// for n ≥ 0 and of -2n-1 otherwise. A count is a varint that is 0 for nil and otherwise one more than the length, so
// that an empty Go map or slice comes back as it was. A language without that distinction reads nil as empty.
//
//	Kind             Go type               Bytes
//	bool             bool                  one byte, 0 or 1
//	int8, uint8      the same              one byte
//	int16, 32, 64    the same, and int     zigzag
//	uint16, 32, 64   the same, and uint    varint
//	float32, 64      the same              IEEE 754, little-endian
//	string           string                varint length, the bytes (which need not be UTF-8)
//	bytes            []byte                count, the bytes
//	duration         time.Duration         zigzag nanoseconds
//	time             time.Time             zigzag Unix seconds, varint nanoseconds, zigzag seconds east of UTC
//	array            [N]T                  the N items
//	list             []T                   count, the items
//	map              map[K]V               count, then each key and its value, sorted by their bytes
//	optional         *T                    0, or 1 and the value
//	record           struct                the fields in order; struct{} takes no bytes
//	binary           a BinaryMarshaler     varint length, what MarshalBinary returned
//	row              engine.Row            varint length, then dynamic values: each a tag, and its kind's bytes
//
// A time keeps its instant and its offset, but not its zone's name or its monotonic reading. Two pointers to one
// value come back as two values. Lists, maps and optionals nest at most 10,000 deep.
//
// A field tagged `egret:"-"` is left out and comes back as zero. A field tagged `egret:"name"` has that name in the
// Type. Every other field must be exported.
//
// # Keys
//
// A key's hash is the 64-bit XXH3, with seed 0, of its canonical bytes:
//
//	string           its own bytes; within a record or an array, its varint length comes first
//	any integer      8 bytes, little-endian, two's complement, whatever its width; a duration is its nanoseconds
//	bool             the integer 0 or 1
//	array of uint8   its own bytes
//	array, record    the canonical bytes of the items or fields, in order
//
// Methods play no part: a key type with MarshalBinary is hashed as the type it is made of.
package schema
