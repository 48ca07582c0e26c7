#pragma once

#include <egret/egret.h>

class Split : public egret::Bolt {
  egret::Stream words{this, {"word"}};

  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

  void execute(const egret::Tuple& tuple) override {
    auto sentence = tuple.get<std::string_view>(0);
    for (size_t start = 0, i = 0; i <= sentence.size(); ++i) {
      if (i < sentence.size() && !is_space(sentence[i])) continue;
      if (start < i) words.emit(sentence.substr(start, i - start));
      start = i + 1;
    }
  }
};

// For each word, Count emits how often it has come so far. So any loss or duplicate shows.
class Count : public egret::Bolt {
  egret::Stream counts{this, {"word", "n"}};
  // The engine checkpoints this, and moves its keys when count is resized.
  egret::State<std::string, int64_t> seen{this, "seen"};

  void execute(const egret::Tuple& tuple) override {
    auto word = tuple.get<std::string_view>(0);
    counts.emit(word, ++seen[word]);
  }
};

class Sink : public egret::Bolt {
 public:
  egret::Counter received{this, "counts_total", "Counts that have reached the sink."};

  void execute(const egret::Tuple&) override { received.add(); }
};
