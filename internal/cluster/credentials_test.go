package cluster

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// withSecrets gives a home whose cluster "prod" is on S3 at the endpoint, and an environment for it.
func withSecrets(t *testing.T, endpoint string) {
	t.Setenv("HOME", newHome(t, map[string]string{
		"prod.yaml": "scheduler: nomad\nstate: zk://127.0.0.1:2181/egret\nstorage: s3://bucket/egret\n",
	}))
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_S3": endpoint, "AWS_REGION": "eu-west-1",
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "hunter1", "AWS_SESSION_TOKEN": "",
		"EGRET_ZK_AUTH": "egret:hunter:2",
	} {
		t.Setenv(name, value)
	}
}

func TestCredentialsTravelApartFromTheConfig(t *testing.T) {
	withSecrets(t, "http://127.0.0.1:1")
	c := mustLoad(t, "prod")
	if want := "s3://bucket/egret?endpoint=http://127.0.0.1:1&region=eu-west-1"; c.Storage != want {
		t.Errorf("the storage is %s", c.Storage)
	}
	encoded, err := json.Marshal(c)
	if shown := fmt.Sprintf("%v %+v %#v %v %s", c, &c, c, c.Credentials.State, encoded); err != nil || strings.Contains(shown, "hunter") {
		t.Errorf("a secret is in %s; error %v", shown, err)
	}

	all, _ := c.ForContainers()
	encoded, _ = json.Marshal(all)
	var arrived Credentials
	if err := json.Unmarshal(encoded, &arrived); err != nil || !slices.Equal(arrived.Values(), []string{"hunter:2", "hunter1"}) {
		t.Errorf("containers get %q; error %v", arrived.Values(), err)
	}
	if got := mustLoad(t, "local").Credentials.Values(); len(got) > 0 {
		t.Errorf("local took %q", got)
	}

	t.Setenv("AWS_SESSION_TOKEN", "token")
	if lasting, temporary := c.CheckForContainers(), mustLoad(t, "prod").CheckForContainers(); lasting != nil || temporary == nil {
		t.Errorf("lasting keys give %v, and temporary ones %v", lasting, temporary)
	}
}

func TestAnotherBucketIsOnTheClustersServerOrElseTheEnvironments(t *testing.T) {
	asked := make(chan string, 1)
	server := func(name string) string {
		s := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { asked <- name + r.URL.Path }))
		t.Cleanup(s.Close)
		return s.URL
	}
	withSecrets(t, server("own"))
	prod, local := mustLoad(t, "prod"), mustLoad(t, "local")
	t.Setenv("AWS_ENDPOINT_URL_S3", server("other"))
	for want, c := range map[string]Config{"own/saved/x/a": prod, "other/saved/x/a": local} {
		s, err := c.OpenStorage("s3://saved/x")
		if err == nil {
			err = s.Put(t.Context(), "a", nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := <-asked; got != want {
			t.Errorf("cluster %s wrote %s", c.Name, got)
		}
	}
}

func TestLocalStateAndStorageArePrivate(t *testing.T) {
	home := newHome(t, nil)
	defer syscall.Umask(syscall.Umask(0))
	c, err := mustLoad(t, "local").Open()
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if err := c.Storage.Put(t.Context(), "a/file", nil); err != nil {
		t.Fatal(err)
	}
	if _, err := c.State.Campaign(t.Context(), "master", nil); err != nil {
		t.Fatal(err)
	}
	err = filepath.Walk(filepath.Join(home, "local"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
