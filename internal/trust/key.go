// Package trust owns who may connect to a topology's processes: mutual TLS that needs no set-up.
//
// A submission makes one random key for its containers. The operators' key is derived from that, and the observers'
// from the operators', so each can do what the lesser can, and none can work its way up. Both ends of a connection
// know the public keys to expect, so there is no authority to run, no host name to match, and no certificate that
// expires or depends on a clock.
package trust

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// A Role says what the holder of a key may do.
type Role string

// The roles.
const (
	Peer     Role = "peer"     // a container of the topology, which may send tuples
	Operator Role = "operator" // may give commands
	Observer Role = "observer" // may look
)

func roles() []Role { return []Role{Peer, Operator, Observer} }

// A Key is one role's secret for one submission. It prints as its role alone.
type Key struct {
	role       Role
	seed       []byte
	containers ed25519.PublicKey
}

// New makes the key of a new submission's containers.
func New() Key {
	k := Key{role: Peer, seed: make([]byte, ed25519.SeedSize)}
	rand.Read(k.seed)
	k.containers = k.public()
	return k
}

// For derives the key of a role, which must be k's own or a lesser one.
func (k Key) For(role Role) Key {
	for k.role != role {
		k.role = roles()[slices.Index(roles(), k.role)+1]
		seed := sha256.Sum256(append([]byte("egret "+k.role+" "), k.seed...))
		k.seed = seed[:]
	}
	return k
}

func (k Key) private() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.seed) }
func (k Key) public() ed25519.PublicKey   { return k.private().Public().(ed25519.PublicKey) }

func (k Key) String() string   { return "the " + string(k.role) + " key" }
func (k Key) GoString() string { return k.String() }

// Reveal gives the key as text, which is as secret as the key.
func (k Key) Reveal() string {
	return string(k.role) + "." + base64.RawURLEncoding.EncodeToString(slices.Concat(k.seed, k.containers))
}

// Parse reverses Reveal.
func Parse(text string) (Key, error) {
	role, encoded, _ := strings.Cut(text, ".")
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(data) != ed25519.SeedSize+ed25519.PublicKeySize || !slices.Contains(roles(), Role(role)) {
		return Key{}, errors.New("the topology's key is missing or damaged")
	}
	return Key{Role(role), data[:ed25519.SeedSize], data[ed25519.SeedSize:]}, nil
}
