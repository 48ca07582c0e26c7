package nomad

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

// upload puts a program into a new S3 server, under a key that needs escaping.
func upload(t *testing.T, program []byte) scheduler.Download {
	server := clustertest.S3(t)
	bucket, err := storage.Open(server.URL("a~b"), storage.Credentials{AccessKey: server.AccessKey, SecretKey: server.SecretKey})
	st.Must(t, err)
	stored, err := bucket.PutProgram(t.Context(), "my héron+${x}/program", program)
	st.Must(t, err)
	o := stored.Object
	return scheduler.Download{
		Endpoint: o.Endpoint, Region: o.Region, Bucket: o.Bucket, Key: o.Key, SHA256: o.SHA256,
		AccessKey: server.AccessKey, SecretKey: server.SecretKey,
	}
}

// behindTLS gives the same download through a front with an authority of its own.
func behindTLS(t *testing.T, d scheduler.Download) scheduler.Download {
	target, err := url.Parse(d.Endpoint)
	st.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	front := httptest.NewTLSServer(proxy)
	t.Cleanup(front.Close)
	d.Endpoint, d.CA = front.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	return d
}

func (c secure) programIsFetchedCheckedAndRun(t *testing.T) {
	self, err := os.Executable()
	st.Must(t, err)
	program, err := os.ReadFile(self)
	st.Must(t, err)
	s, good := connect(t, c.operator), upload(t, program)
	submit := func(d scheduler.Download) *st.Job {
		j := st.NewJob(t, s, st.Small("a"))
		j.Command, j.Download, j.Args = "", &d, []string{"two  words", "$HOME ${x}"}
		return j.Submit()
	}
	wrongSum, wrongKey := good, good
	wrongSum.SHA256, wrongKey.SecretKey = strings.Repeat("0", 64), "quote\"d\n"+good.SecretKey
	refused := map[string]*st.Job{"its SHA-256 is " + good.SHA256: submit(wrongSum), "403": submit(wrongKey)}

	j := submit(behindTLS(t, good))
	j.Running("a")
	j.Update(st.Small("later"))
	p := j.Running("later")
	job, err := s.fetch(t.Context(), j.Name)
	st.Must(t, err)
	secrets, err := s.Secrets(t.Context(), j.Name)
	st.Must(t, err)
	if visible, _ := json.Marshal([]any{job, p, secrets}); strings.Contains(string(visible), good.SecretKey) {
		t.Errorf("the key is in %s", visible)
	}
	if !slices.Equal(p.Args, j.Args) {
		t.Errorf("the arguments are %q", p.Args)
	}

	for cause, j := range refused {
		st.Eventually(t, "the program is refused", func() bool { return j.Status("a").LastExit == "exit status 1" })
		st.Eventually(t, "the log says "+cause, func() bool { return strings.Contains(j.Logs("a"), cause) })
		if logs := j.Logs("a"); strings.Contains(logs, good.SecretKey) || strings.Contains(logs, "out ") {
			t.Errorf("the program ran, or the key is in its log: %s", logs)
		}
	}
}
