package cluster

import (
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestContainersGetOnlyTheCertificatesOfALargeBundleOrItIsRefused(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	private := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))

	c := Config{Storage: "s3://bucket/egret?region=eu-west-1"}
	c.Credentials.Storage.CA = strings.Repeat("# a comment\n", maxBundle) + private
	if all, _ := c.ForContainers(); all.Storage.CA != private || c.CheckForContainers() != nil {
		t.Errorf("containers get %d bytes (error: %v)", len(all.Storage.CA), c.CheckForContainers())
	}

	c.Credentials.Storage.CA = strings.Repeat(private, 100)
	c.Credentials.Nomad.CA = c.Credentials.Storage.CA
	for _, variable := range []string{"AWS_CA_BUNDLE", "NOMAD_CACERT"} {
		if err := c.CheckForContainers(); err == nil || !strings.Contains(err.Error(), variable) {
			t.Errorf("got error %v, want one that names %s", err, variable)
		}
	}
}
