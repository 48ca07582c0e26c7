package workload

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/egret-stream/egret/engine"
)

const (
	// Endless is a number of sentences that is never reached.
	Endless = math.MaxInt64

	// MaxVocabulary bounds the memory that generated sentences take, which is about 60 bytes for each word of it.
	MaxVocabulary = 100_000_000

	// WordsPerSentence is the length of a generated sentence.
	WordsPerSentence = 10

	sentenceSplits = 4
)

// Text gives the sentences that [Sentences] loops over: 65,536, or half as many as the vocabulary has words if that
// is more, so that 99% of them occur. Word k is "w" and the kth value of splitmix64 from seed 1, modulo the vocabulary.
func Text(vocabulary int) []string {
	text := make([]string, max(65_536, vocabulary/2))
	state := uint64(1)
	var sentence []byte
	for i := range text {
		sentence = sentence[:0]
		for range WordsPerSentence {
			state += 0x9e3779b97f4a7c15
			z := (state ^ state>>30) * 0xbf58476d1ce4e5b9
			z = (z ^ z>>27) * 0x94d049bb133111eb
			sentence = strconv.AppendUint(append(sentence, " w"...), (z^z>>31)%uint64(vocabulary), 10)
		}
		text[i] = string(sentence[1:])
	}
	return text
}

// Sentences gives a number of sentences from [Text] at a rate, dealt in turn to four splits. A position counts the
// sentences read from its split. At an unlimited rate there is no backlog to tell.
func Sentences(vocabulary int, total int64, rate Rate) engine.Source[string, int64] {
	s := sentences{total, sync.OnceValue(func() []string { return Text(vocabulary) })}
	if len(rate) == 0 {
		return s
	}
	return paced[int64]{s, rate}
}

type sentences struct {
	total int64
	text  func() []string // built on first use, as most containers never read it
}

func (sentences) Splits(context.Context) ([]string, bool, error) {
	splits := make([]string, sentenceSplits)
	for i := range splits {
		splits[i] = strconv.Itoa(i)
	}
	return splits, true, nil
}

func (sentences) LinesBefore(position int64) int64 { return position }

func (s sentences) Share(_ context.Context, split string) (share, error) {
	first, err := strconv.ParseInt(split, 10, 64)
	if err != nil {
		return share{}, fmt.Errorf("%q is not a split of the generated sentences", split)
	}
	lines := s.total / sentenceSplits
	if first < s.total%sentenceSplits {
		lines++
	}
	return share{lines: lines, first: float64(first), stride: sentenceSplits}, nil
}

func (s sentences) Open(c *engine.Context, split string, position *int64) (engine.Reader[string, int64], error) {
	share, err := s.Share(c, split)
	if err != nil {
		return nil, err
	}
	r := &sentenceReader{text: s.text(), lines: share.lines}
	if position != nil {
		r.read = *position
	}
	r.next = int((int64(share.first) + r.read*sentenceSplits) % int64(len(r.text)))
	return r, nil
}

type sentenceReader struct {
	text        []string
	next        int // in text
	read, lines int64
}

func (r *sentenceReader) Next(*engine.Context) (string, error) {
	if r.read >= r.lines {
		return "", io.EOF
	}
	sentence := r.text[r.next]
	if r.next += sentenceSplits; r.next >= len(r.text) {
		r.next -= len(r.text)
	}
	r.read++
	return sentence, nil
}

func (r *sentenceReader) Position() int64 { return r.read }

func (r *sentenceReader) Close() error { return nil }
