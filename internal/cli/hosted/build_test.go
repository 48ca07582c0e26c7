package hosted

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"log/slog"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/egret-stream/egret/engine"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// run runs a topology to its end.
func run(t *testing.T, s Submission) {
	t.Helper()
	topology, err := submit(t, s)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, engine.Run(ctx, topology))
}

// published gives the sorted lines of the files that match a pattern.
func published(t *testing.T, pattern string) (lines []string) {
	files, err := filepath.Glob(pattern)
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		lines = append(lines, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
	}
	return slices.Sorted(slices.Values(lines))
}

func wantLines(t *testing.T, pattern string, want ...string) {
	t.Helper()
	if got := published(t, pattern); !slices.Equal(got, want) {
		t.Errorf("%s has\n%q, want\n%q", pattern, got, want)
	}
}

func TestFilesOfEachFormatAreReadAndWritten(t *testing.T) {
	project(t, map[string]string{
		"in/a.csv":   "Unit Cost;other;name\r\n12;x;\"a,\"\"b\"\"\tc\"\r\n;x;free\r\nmuch;x;bad\r\n",
		"in/b.jsonl": `{"name": {"k": [1.5, "<"]}, "unit_cost": 9007199254740993}` + "\n{}\n[1]\n",
		"in/c.txt":   "one line",
		"t.yaml": `
name: t
spouts:
  - {id: csv, connector: file, parameters: {path: in, match: "*.csv", format: csv, fields: [name, unit_cost], types: {unit_cost: integer}}}
  - {id: json, connector: file, parameters: {path: in/b.jsonl, format: jsonl, fields: [name, unit_cost]}}
  - {id: text, connector: file, parameters: {path: in/c.txt, rate: 1000}}
bolts:
  - {id: as-jsonl, connector: file, parameters: {path: out}}
  - {id: as-tsv, connector: file, parameters: {path: out, format: tsv}, parallelism: 2}
  - {id: as-csv, connector: file, parameters: {path: out, format: csv}}
  - {id: as-lines, connector: file, parameters: {path: out, format: lines}, parallelism: 2}
  - {id: nowhere, connector: discard}
streams:
  - {from: csv, to: as-jsonl}
  - {from: json, to: as-jsonl, grouping: {type: global}}
  - {from: csv, to: as-tsv, grouping: {type: FIELDS, args: [name]}}
  - {from: csv, to: as-csv}
  - {from: text, to: as-lines, grouping: {type: ALL}}
  - {from: text, to: nowhere}
  - {from: json, to: nowhere}
deadLetters: {connector: file, parameters: {path: dead}}
`})
	run(t, Submission{Path: "t.yaml"})
	wantLines(t, "out/*.jsonl", `{"name":"a,\"b\"\tc","unit_cost":12}`, `{"name":"free","unit_cost":null}`,
		`{"name":null,"unit_cost":null}`, `{"name":{"k":[1.5,"<"]},"unit_cost":9007199254740993}`)
	wantLines(t, "out/*.tsv", `a,"b"\tc`+"\t12", "free\t")
	wantLines(t, "out/*.csv", "\"a,\"\"b\"\"\tc\",12", "free,")
	wantLines(t, "out/*.txt", "one line", "one line")
	if dead := published(t, "dead/*.jsonl"); len(dead) != 2 ||
		!strings.Contains(dead[0], `a.csv:4: column \"Unit Cost\" has \"much\"`) || !strings.Contains(dead[1], "b.jsonl:3: the record is not a JSON object") {
		t.Errorf("the dead letters are %q", dead)
	}
}

func TestValuesThatJSONLacksAreWrittenAsText(t *testing.T) {
	row, err := engine.NewRow(math.Inf(-1), 90*time.Second, time.Date(12030, 1, 31, 9, 0, 0, 0, time.UTC), []byte("hi"), map[any]any{int64(1): []any{math.NaN()}})
	must(t, err)
	if got, want := string(appendTSV(nil, row)), "-Inf\t1m30s\t12030-01-31T09:00:00Z\taGk=\t"+`{"1":["NaN"]}`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKafkaIsReadAndWrittenOverTLSWithAPasswordThatIsNotStored(t *testing.T) {
	const password = "open-sesame"
	https := httptest.NewTLSServer(nil) // for its certificate
	https.Close()
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "json", "text", "dead"), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "me", password), kfake.TLS(&tls.Config{Certificates: https.TLS.Certificates}))
	must(t, err)
	defer fake.Close()
	project(t, map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw})),
		"t.yaml": `
name: t
x-kafka: &kafka
  brokers: ${brokers}
  tls: {ca: ca.pem}
  sasl: {mechanism: PLAIN, user: me, passwordEnv: KAFKA_PASSWORD}
spouts:
  - {id: parsed, connector: kafka, parameters: {<<: *kafka, topic: in, bounded: true, format: json, fields: [who, n], commitTo: g}}
  - {id: raw, connector: kafka, parameters: {<<: *kafka, topic: in, bounded: true}}
bolts:
  - {id: json, connector: kafka, parameters: {<<: *kafka, topic: json, key: who}}
  - {id: text, connector: kafka, parameters: {<<: *kafka, topic: text, format: text, key: offset, value: key, atLeastOnce: true}}
streams: [{from: parsed, to: json}, {from: raw, to: text}]
deadLetters: {connector: kafka, parameters: {<<: *kafka, topic: dead}}
`})
	trust := kafkaTLS{}
	trust.files.CA = "ca.pem"
	config, err := trust.config()
	must(t, err)
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.DialTLSConfig(config), kgo.DefaultProduceTopic("in"),
		kgo.SASL(plain.Auth{User: "me", Pass: password}.AsMechanism()), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer client.Close()
	must(t, client.ProduceSync(t.Context(), kgo.KeyStringRecord("k", `{"n": 1, "who": "ann"}`), kgo.KeyStringRecord("l", "{oops")).FirstErr())

	t.Setenv("KAFKA_PASSWORD", password)
	s := Submission{
		Path: "t.yaml", Args: []string{"brokers=" + strings.Join(fake.ListenAddrs(), ",")},
		Env: map[string]string{"KAFKA_PASSWORD": password}, Secrets: []string{"KAFKA_PASSWORD"}, ToRun: true,
	}
	_, dir := stored(t, s)
	if text, err := os.ReadFile(filepath.Join(dir, manifestName)); err != nil || strings.Contains(string(text), password) {
		t.Errorf("the manifest is %s (%v)", text, err)
	}
	run(t, s)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []string
	for client.AddConsumeTopics("json", "text", "dead"); len(got) < 4; {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, r.Topic+" "+string(r.Key)+" "+string(r.Value)) })
	}
	if slices.Sort(got); !strings.Contains(got[0], "offset 1 of partition 0 of in") ||
		!slices.Equal(got[1:], []string{`json ann {"who":"ann","n":1}`, "text 0 k", "text 1 l"}) {
		t.Errorf("got %q", got)
	}
	offsets, err := kadm.NewClient(client).FetchOffsets(ctx, "g")
	if at, _ := offsets.Lookup("in", 0); err != nil || at.At != 2 {
		t.Errorf("the group is at %+v (%v)", at, err)
	}
}

func TestAScriptReadsAndWritesKafkaWithAModuleThatItImportsLate(t *testing.T) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "out"))
	must(t, err)
	defer fake.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.DefaultProduceTopic("in"), kgo.ConsumeTopics("out"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	defer client.Close()
	must(t, client.ProduceSync(t.Context(), kgo.StringRecord(`{"who": "ann", "cents": 100}`)).FirstErr())
	project(t, map[string]string{"job/tax.py": "RATE = 1.25", "job/job.py": `
import sys
from egret import Bolt, TopologyBuilder
from egret.connectors import KafkaCluster, KafkaSink, KafkaSource

class Gross(Bolt):
    outputs = ["who", "gross"]
    def process(self, tup):
        import tax
        self.emit([tup.values[0], tup.values[1] * tax.RATE])

kafka, builder = KafkaCluster(sys.argv[1:]), TopologyBuilder("t")
orders = builder.add_spout("in", KafkaSource(kafka, "in", "json", fields=["who", "cents"], bounded=True))
builder.add_bolt("out", KafkaSink(kafka, "out", key="who"), inputs=[builder.add_bolt("gross", Gross, inputs=[orders])])
builder.build_and_submit()
`})
	run(t, Submission{Path: "job/job.py", Args: fake.ListenAddrs()})

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	fetches := client.PollFetches(ctx)
	must(t, fetches.Err())
	if got := fetches.Records(); len(got) != 1 || string(got[0].Key) != "ann" || string(got[0].Value) != `{"who":"ann","gross":125}` {
		t.Errorf("got %+v", got)
	}
}

const bolts = `
import os, egret
class Say(egret.Bolt):
    outputs = ["said"]
    def __init__(self, times=1): self.times = times
    def process(self, tup): self.emit([os.environ["GREETING"] * self.times + tup.values[0]])
`

func TestAClassRunsAsItWasShippedWithItsParametersAndEnvironment(t *testing.T) {
	project(t, map[string]string{"bolts.py": bolts, "in": "you", "t.yaml": `
name: t
spouts: [{id: in, connector: file, parameters: {path: in}}]
bolts:
  - {id: say, className: bolts.Say, properties: [{name: times, value: 2}], env: {GREETING: "hi "}}
  - {id: out, connector: file, parameters: {path: out}}
streams: [{from: in, to: say}, {from: say, to: out}]
`})
	topology, err := submit(t, Submission{Path: "t.yaml"})
	must(t, err)
	must(t, os.WriteFile("bolts.py", []byte("this is not what was submitted"), 0o644))
	must(t, engine.Run(t.Context(), topology))
	wantLines(t, "out/*.jsonl", `{"said":"hi hi you"}`)
}

func TestComponentsThatCannotStartAreReportedWithTheOtherMistakes(t *testing.T) {
	project(t, map[string]string{"bolts.py": bolts, "needy.py": "open(__file__ + '.txt')", "needy.py.txt": "", "t.yaml": `
name: t
spouts: [{id: say, className: bolts.Say}]
bolts:
  - {id: needy, className: needy.Bolt}
  - {id: same, className: needy.Other}
  - {id: absent, command: [no-such-program]}
  - {id: out, connector: discard}
streams: [{from: say, to: needy}, {from: needy, to: same}, {from: same, to: absent}, {from: absent, to: out}]
`})
	_, err := submit(t, Submission{Path: "t.yaml"})
	wantError(t, err, "t.yaml: needy cannot start", "Traceback", "$EGRET_FILES/needy.py.txt", "list it under files",
		"absent cannot start", "no-such-program", "t.yaml:3:10: say is a bolt; move it to bolts")
	if strings.Count(fmt.Sprint(err), "Traceback") != 1 {
		t.Errorf("one cause is not told once:\n%v", err)
	}
}
