//go:build long

package e2e

import "testing"

func TestTheWeakerGuaranteesHoldThroughEachFaultOnNomad(t *testing.T) {
	t.Parallel()
	for _, p := range promises()[1:] {
		t.Run(p.name, func(t *testing.T) { sufferEachFault(t, sharedServers(t), p) })
	}
}
