package secret

import (
	"log/slog"
	"net/url"
	"strings"
	"testing"
)

func TestASecretIsHiddenHoweverItIsQuoted(t *testing.T) {
	const password = `p"ss <w0rd>/é`
	f := NewFilter("short", password, "hunter2", "hunter2-and-more", "first line\nsecond line\n")
	var log strings.Builder
	slog.New(slog.NewTextHandler(f.Writer(&log), nil)).Info("x", "password", password)
	for text, want := range map[string]string{
		"a " + password + " b":              "a [secret] b",
		"?p=" + url.QueryEscape(password):   "?p=[secret]",
		`"p\"ss \u003cw0rd\u003e/é"`:        `"[secret]"`,
		"hunter2-and-more, hunter2":         "[secret], [secret]",
		"only the second line of a PEM key": "only the [secret] of a PEM key",
		"a short one":                       "a short one",
	} {
		if got := f.Hide(text); got != want || f.Finds(text) != (text != want) {
			t.Errorf("%q becomes %q; want %q", text, got, want)
		}
	}
	if !strings.HasSuffix(log.String(), "password=\"[secret]\"\n") {
		t.Errorf("the log has %q", log.String())
	}
}

func TestJSONStaysValid(t *testing.T) {
	got := NewFilter("123456", "message").HideInJSON([]byte(`{"message":"a \"123456\" message","pid":123456}`))
	if want := `{"message":"a \"[secret]\" [secret]","pid":123456}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
