package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
)

// maxBundle bounds the PEM of certificate authorities that travels with a topology's secrets, which have 60 KiB.
const maxBundle = 16 << 10

// withoutSystemAuthorities shrinks a bundle that is too large, which is usually a copy of all the public authorities
// and a few private ones. Nodes have the public ones anyway.
func withoutSystemAuthorities(bundle string) string {
	if len(bundle) <= maxBundle {
		return bundle
	}
	var kept []byte
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		authority, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			continue
		}
		options := x509.VerifyOptions{CurrentTime: authority.NotBefore, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
		if _, err := authority.Verify(options); err != nil {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return string(kept)
}

func checkBundle(variable, bundle string) error {
	if len(bundle) > maxBundle {
		return fmt.Errorf("%s has %d KiB of certificates for the containers, and %d KiB is the most; "+
			"name a file with only the server's authority", variable, len(bundle)>>10, maxBundle>>10)
	}
	return nil
}
