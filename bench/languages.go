package main

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/egret-stream/egret/examples/wordcount/workload"
	"github.com/egret-stream/egret/internal/plan"
)

// languageTrials run the word count of two-containers with its instances as processes.
func languageTrials() []trial {
	return []trial{
		{"language-python", python, ""},
		{"language-cpp", cpp, "throughput-2"},
		{"language-go", isolatedGo, "throughput-2"},
	}
}

func python(l *lab) figures {
	bare := l.runBare("python3", "-B", "bench/python/bare.py")
	lent := l.runBare("python3", "-B", "bench/python/bare.py", "lent")
	l.submitFile("examples/python/wordcount.py", sized(2, 2))
	f := l.besideBare(bare)
	f["lent_words_per_s"] = lent
	return f
}

func cpp(l *lab) figures {
	must(l.output(l.ctx, "cmake", "-S", "bench/cpp", "-B", l.path("cpp")))
	must(l.output(l.ctx, "cmake", "--build", l.path("cpp"), "--parallel", strconv.Itoa(runtime.NumCPU())))
	topology := l.path("cpp", "generated.yaml") // beside the build, as it is in the example
	check(os.WriteFile(topology, must(os.ReadFile("examples/cpp/generated.yaml")), 0o600))
	bare := l.runBare(l.path("cpp", "bare"))
	l.submitFile(topology, sized(2, 2))
	return l.besideBare(bare)
}

func isolatedGo(l *lab) figures {
	bare := bareGo(l.bareTime())
	l.submit("wordcount", append(sized(2, 2), "--config-property", plan.KeyIsolation+"="+plan.Process))
	return l.besideBare(bare)
}

// besideBare measures the job that is running. Its cores are those of all its processes, the master's too.
func (l *lab) besideBare(bare float64) figures {
	f := l.flatOut()
	f["words_per_core_s"], f["bare_words_per_s"] = f["words_per_s"]/f["cores"], bare
	return f
}

func (l *lab) bareTime() time.Duration { return l.window / 4 }

// runBare runs a bare loop, which takes a number of seconds and prints its words per second.
func (l *lab) runBare(program string, args ...string) float64 {
	stdout := must(l.output(l.ctx, program, append(args, fmt.Sprint(l.bareTime().Seconds()))...))
	return must(strconv.ParseFloat(string(bytes.TrimSpace(stdout)), 64))
}

// bareGo gives the words per second of the Go word count with no engine. A handler cannot be called without one, so
// this repeats their bodies, with slices for streams and a map for state.
func bareGo(d time.Duration) float64 {
	type count struct {
		word string
		n    int64
	}
	var (
		text   = workload.Text(100_000)
		state  = map[string]*int64{}
		words  []string
		counts []count
	)
	pass := func() (counted int) {
		for _, sentence := range text {
			words, counts = slices.AppendSeq(words[:0], workload.Words(sentence)), counts[:0]
			for _, word := range words {
				n := state[word]
				if n == nil {
					n = new(int64)
					state[word] = n
				}
				*n++
				counts = append(counts, count{word, *n})
			}
			counted += len(counts)
		}
		return counted
	}
	pass() // fills the state
	counted, start := 0, time.Now()
	for time.Since(start) < d {
		counted += pass()
	}
	return float64(counted) / time.Since(start).Seconds()
}
