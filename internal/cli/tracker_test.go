package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBothServersSayWhyTheyWillNotStart(t *testing.T) {
	t.Setenv("EGRET_HOME", t.TempDir())
	t.Setenv(envTrackerToken, "")
	ended, cancel := context.WithCancel(t.Context()) // so that one that does start returns
	cancel()
	for _, server := range []string{"tracker", "ui"} {
		for args, want := range map[string]string{
			"--host 0.0.0.0":             "a token is needed; give one with --token-file",
			"--host [::]":                "a token is needed; give one with --token-file",
			"--token-file " + os.DevNull: "must hold a token",
			"local/ops":                  "write local instead of local/ops",
			"prod":                       `unknown cluster "prod"`,
		} {
			c, _, _ := testConsole()
			root := newRoot(c)
			root.SetArgs(strings.Fields(server + " --port 0 " + args))
			if err := root.ExecuteContext(ended); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s: got %v, want %s", server, args, err, want)
			}
		}
	}
}

func TestATokenFileMayComeFromAnyEditor(t *testing.T) {
	const token = "0123456789abcdef"
	file := filepath.Join(t.TempDir(), "token")
	for _, text := range []string{token, token + "\n", "\ufeff" + token + " \r\n\r\n"} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readToken(file); err != nil || got != token {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}
