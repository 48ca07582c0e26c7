package nomad

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
)

// pemFiles writes a file "-----BEGIN NAME" for each name, and makes their folder the working one.
func pemFiles(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		st.Must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		st.Must(t, os.WriteFile(name, []byte("-----BEGIN "+name), 0o600))
	}
}

func TestTheMastersCredentialsAreItsOwnAndSurviveJSON(t *testing.T) {
	pemFiles(t, "cas/a", "cas/b", "cas/PRIVATE KEY", "cert", "key", "master-cert", "master-key")
	for name, value := range map[string]string{
		"NOMAD_TOKEN": "own", EnvMasterToken: "master\n", "NOMAD_CAPATH": "cas", "NOMAD_TLS_SERVER_NAME": "name",
		"NOMAD_CLIENT_CERT": "cert", "NOMAD_CLIENT_KEY": "key", "NOMAD_HTTP_AUTH": "user:password",
		"EGRET_NOMAD_MASTER_CERT": "master-cert", "EGRET_NOMAD_MASTER_KEY": "master-key",
	} {
		t.Setenv(name, value)
	}
	c, err := CredentialsFromEnv()
	st.Must(t, err)
	encoded, err := json.Marshal(c.ForMaster())
	st.Must(t, err)
	var got Credentials
	st.Must(t, json.Unmarshal(encoded, &got))
	want := Credentials{
		Token: "master", HTTPAuth: "user:password", CA: "-----BEGIN cas/a\n-----BEGIN cas/b\n", ServerName: "name",
		Certificate: "-----BEGIN master-cert", Key: "-----BEGIN master-key",
	}
	if got != want {
		t.Errorf("the master gets %s", encoded)
	}
	if shown := fmt.Sprintf("%+v %#v", Config{Credentials: c}, c); strings.Contains(shown, "password") {
		t.Errorf("a secret is in %s", shown)
	}
}

func TestBadCredentialsAreRefusedByNameAndNotShown(t *testing.T) {
	pemFiles(t, "cert")
	for _, test := range [][3]string{
		{"NOMAD_CACERT", "missing", "NOMAD_CACERT must name a PEM file"},
		{"NOMAD_CACERT", os.DevNull, "has no -----BEGIN line"},
		{"NOMAD_CAPATH", t.TempDir(), "NOMAD_CAPATH must name a folder"},
		{"NOMAD_CLIENT_CERT", "cert", "set both"},
		{"NOMAD_CLIENT_KEY", "-----BEGIN hunter2", "write that to a file"},
	} {
		t.Setenv(test[0], test[1])
		if _, err := CredentialsFromEnv(); err == nil || !strings.Contains(err.Error(), test[2]) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s=%s gives %v", test[0], test[1], err)
		}
		t.Setenv(test[0], "")
	}
}

func TestASchedulerSendsOnlyTheCredentialsOfItsConfig(t *testing.T) {
	sent := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		sent <- fmt.Sprintf("%q %s %s", r.Header.Get("X-Nomad-Token"), user, password)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	t.Setenv("NOMAD_TOKEN", "the node's")
	_, err := connect(t, Config{Address: server.URL, Credentials: Credentials{HTTPAuth: "ann:a:b"}}).Nodes(t.Context())
	wantDenied(t, err, "there is no token")
	if got := <-sent; got != `"" ann a:b` {
		t.Errorf("it sent %s", got)
	}
}
