package demo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// Check compares the published output with a count of the input that is made without the engine. A word that occurs
// n times must have exactly the lines 1 to n. It gives the number of words in the input.
func (d *Demo) Check(ctx context.Context) (words int64, err error) {
	names, err := d.client.Storage.List(ctx, path.Join(d.folder, outputFolder))
	if err != nil {
		return 0, err
	}
	expected := newTally(workload.Text(vocabulary), d.story.sentences())
	for _, name := range names {
		if path.Ext(name) != ".tsv" {
			continue
		}
		data, err := d.client.Storage.Get(ctx, name)
		if err != nil {
			return 0, err
		}
		if err := expected.tick(string(data)); err != nil {
			return 0, err
		}
	}
	return d.story.sentences() * workload.WordsPerSentence, expected.complete()
}

// A tally says, for each occurrence of each word, whether its line has been seen.
type tally map[string][]bool

func newTally(text []string, sentences int64) tally {
	t := tally{}
	for i := range sentences {
		for word := range strings.FieldsSeq(text[i%int64(len(text))]) {
			t[word] = append(t[word], false)
		}
	}
	return t
}

func (t tally) tick(output string) error {
	for line := range strings.Lines(output) {
		word, number, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		switch n, err := strconv.Atoi(number); {
		case err != nil || n < 1:
			return fmt.Errorf("the output is wrong: it has the line %q", line)
		case n > len(t[word]):
			return fmt.Errorf("the output is wrong: %q was counted to %d, and the input has %d", word, n, len(t[word]))
		case t[word][n-1]:
			return fmt.Errorf("the output is wrong: count %d of %q was published twice", n, word)
		default:
			t[word][n-1] = true
		}
	}
	return nil
}

func (t tally) complete() error {
	for _, word := range slices.Sorted(maps.Keys(t)) {
		if i := slices.Index(t[word], false); i >= 0 {
			return fmt.Errorf("the output is wrong: count %d of %q is missing", i+1, word)
		}
	}
	return nil
}
