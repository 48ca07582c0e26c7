package multilang

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/egret-stream/egret/engine"
)

func TestOrdinaryVariationsOfAMessageAreRead(t *testing.T) {
	for name, text := range map[string]string{
		"compact":         `{"command":"emit","anchors":["1"],"tuple":["a b"]}` + "\nend\n",
		"over lines":      "\ufeff\r\n {\r\n\"command\": \"emit\",\r\n\r\n\"anchors\": [1], \"tuple\": [\"a b\"]}\r\nend\r\n\r\n",
		"one anchor":      `{"command":"emit","anchors":"1","tuple":["a b"],"new":{}}` + "\nend",
		"with every null": `{"command":"emit","anchors":["1"],"tuple":["a b"],"task":null,"stream":null,"need_task_ids":null}` + "\nend\n",
	} {
		r := newMessageReader(strings.NewReader(text))
		m, err := r.next()
		if err != nil || len(m.Anchors) != 1 || m.Tuple[0] != "a b" || !m.awaitsTasks() {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
		if _, err := r.next(); !errors.Is(err, io.EOF) {
			t.Errorf("%s: then %v", name, err)
		}
	}
}

func TestNonsenseIsQuotedWithWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"hello\n":                  "print to standard error",
		"end\n":                    `it wrote "end"`,
		"{}\n{}\nend\n":            `"end" must follow each object`,
		"{\"command\":":            `stopped before the line "end"`,
		"{\"tuple\":[NaN]}\nend\n": "invalid character 'N'",
		"{\"tuple\":1}\nend\n":     "tuple",
	} {
		if _, err := newMessageReader(strings.NewReader(text)).next(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzWhatAShellEmitsCanBeSentToAnother(f *testing.F) {
	f.Add(`{"anchors":"1","tuple":[1.0,-0.0,1e300,18446744073709551616,{"a":[null,"\ud800"]}]}` + "\nend\n")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := newMessageReader(strings.NewReader(text)).next()
		if err != nil {
			return
		}
		row, err := engine.NewRow(m.Tuple...)
		if err != nil {
			return
		}
		sent, err := appendMessage(nil, object{"tuple": portable(row.Values())})
		if err == nil {
			m, err = newMessageReader(strings.NewReader(string(sent))).next()
		}
		if err != nil {
			t.Fatal(err)
		}
		if again, err := engine.NewRow(m.Tuple...); err != nil || again != row {
			t.Fatalf("%v came back as %v, %v", row, again, err)
		}
	})
}
