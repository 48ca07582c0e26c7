// Usage: bare [SECONDS]
// Calls the bolts of the C++ word count directly, with emit appending to a buffer, and prints the words per second.
#include <egret/testing.h>

#include <cstdio>
#include <cstdlib>

#include "bolts.h"
#include "sentences.h"

int main(int argc, char** argv) {
  double seconds = argc > 1 ? std::atof(argv[1]) : 5;
  if (argc > 2 || !(seconds > 0)) {
    std::fputs("usage: bare [SECONDS]\n", stderr);
    return 2;
  }
  Split split;
  Count count;
  Sink sink;
  egret::testing::Rig splitting(split, {"sentence"}), counting(count, {"word"}), sinking(sink, {"word", "n"});
  auto text = generate_text(100'000);
  auto loop_once = [&] {
    for (const std::string& sentence : text) {
      splitting.feed(sentence);
      splitting.pass(counting);
      counting.pass(sinking);
    }
  };

  loop_once();  // fills the state
  double before = sink.received.value();
  auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  for (; elapsed.count() < seconds; elapsed = std::chrono::steady_clock::now() - start) loop_once();
  std::printf("%.0f\n", (sink.received.value() - before) / elapsed.count());
}
