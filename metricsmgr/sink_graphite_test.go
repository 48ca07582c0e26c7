package metricsmgr

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// startCarbon runs a real carbon on loopback until the test ends. It gives its address and its folder.
func startCarbon(t *testing.T) (address, dir string) {
	program, err := exec.LookPath("carbon-cache")
	if err != nil && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip("carbon is not installed; run `make tools`")
	}
	check(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	dir = t.TempDir()
	config, err := os.ReadFile("testdata/carbon.conf")
	check(t, err)
	fill := strings.NewReplacer("$DIR", dir, "$PORT", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, errors.Join(err,
		os.WriteFile(filepath.Join(dir, "storage-schemas.conf"), []byte("[all]\npattern = .*\nretentions = 1s:1h\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "carbon.conf"), []byte(fill.Replace(string(config))), 0o600)))

	cmd := exec.CommandContext(t.Context(), program, "--config="+filepath.Join(dir, "carbon.conf"), "--debug", "start")
	cmd.Stdout, cmd.Stderr = log, log
	check(t, errors.Join(cmd.Start(), log.Close()))
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("carbon logged:\n%s", text)
		}
	})
	return free.Addr().String(), dir
}

// storedAt reads, with Whisper's own tool, the value that each series has at one second.
func storedAt(dir string, at time.Time) map[string]float64 {
	values := map[string]float64{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error { // the caller tries again
		if series, ok := strings.CutSuffix(name, ".wsp"); ok {
			out, _ := exec.Command("whisper-fetch", fmt.Sprint("--from=", at.Unix()-1), fmt.Sprint("--until=", at.Unix()),
				filepath.Join(dir, name)).Output()
			text, _ := strings.CutPrefix(strings.TrimSpace(string(out)), fmt.Sprint(at.Unix(), "\t"))
			values[series], _ = strconv.ParseFloat(text, 64)
		}
		return nil
	})
	return values
}

func TestCarbonStoresWhatGraphiteSends(t *testing.T) {
	t.Parallel()
	address, dir := startCarbon(t)
	report := awkwardReport(time.Now())
	want := map[string]float64{
		"whisper/my/prefix/words/n1_example:3/split/split-0/egret_tuples_out_total/a_b__c__d":    1e21,
		"whisper/my/prefix/words/n1_example:3/split/split-0/share/_/y":                           0.25,
		"whisper/my/prefix/words/n1_example:3/__container__/container-3/egret_parallelism/split": 2,
	}
	var got map[string]float64
	for sent := false; !maps.Equal(got, want); time.Sleep(200 * time.Millisecond) {
		if time.Since(report.Time) > time.Minute {
			t.Fatalf("carbon has %v\nwant %v", got, want)
		}
		sent = sent || Graphite{Address: address, Prefix: "my.prefix"}.Send(t.Context(), report) == nil
		got = storedAt(dir, report.Time)
	}
}
