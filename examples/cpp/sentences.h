#pragma once

#include <egret/egret.h>

#include <algorithm>

// Gives the sentences of the Go word count: 65,536 of 10 words, or half as many as the vocabulary has words if that is
// more. Word k is "w" and the kth value of splitmix64 from seed 1, modulo the vocabulary.
inline std::vector<std::string> generate_text(uint32_t vocabulary) {
  std::vector<std::string> text(std::max(65'536u, vocabulary / 2));
  uint64_t state = 1;
  for (std::string& sentence : text) {
    for (int i = 0; i < 10; ++i) {
      uint64_t z = state += 0x9e3779b97f4a7c15;
      z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
      z = (z ^ z >> 27) * 0x94d049bb133111eb;
      sentence += (i == 0 ? "w" : " w") + std::to_string((z ^ z >> 31) % vocabulary);
    }
  }
  return text;
}

// Sentences loops over that text, and deals it in turn to four splits. A position is the number of the split's next
// sentence, which is due that number ÷ rate seconds after the topology was activated.
class Sentences : public egret::Spout<int64_t> {
 public:
  explicit Sentences(const egret::Parameters& parameters)
      : vocabulary_(parameters.get<uint32_t>("vocabulary", 100'000)),
        total_(parameters.get<int64_t>("total", 0)),
        rate_(parameters.get<double>("rate", 0)) {
    if (vocabulary_ < 1 || vocabulary_ > 100'000'000) throw std::invalid_argument("vocabulary must be from 1 to 1e8");
    if (total_ < 0) throw std::invalid_argument("total must be a number of sentences, or 0 for no end");
    if (rate_ != 0 && !(rate_ >= 1e-3 && rate_ <= 1e9)) {
      throw std::invalid_argument("rate must be from 0.001 to 1e9 sentences a second, or 0 for unlimited");
    }
    if (total_ == 0) total_ = INT64_MAX;
    if (rate_ > 0) {
      on_backlog([this](const std::string& split, auto from) { return backlog(from.value_or(std::stoi(split))); });
    }
  }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr int stride = 4;

  class Loop : public Reader {
   public:
    Loop(Sentences& spout, int64_t from) : spout_(spout), next_(from) {}

    egret::Next next() override {
      if (next_ >= spout_.total_) return egret::Next::ended();
      if (spout_.rate_ > 0 && spout_.backlog(next_).tuples == 0) return egret::Next::idle(spout_.due(next_));
      spout_.out_.emit(spout_.text_[static_cast<size_t>(next_) % spout_.text_.size()]);
      next_ += stride;
      return egret::Next::record();
    }

    int64_t position() const override { return next_; }

   private:
    Sentences& spout_;
    int64_t next_;
  };

  void open() override { text_ = generate_text(vocabulary_); }

  egret::Splits splits() override { return {{"0", "1", "2", "3"}}; }

  std::unique_ptr<Reader> open_split(const std::string& split, std::optional<int64_t> from) override {
    return std::make_unique<Loop>(*this, from.value_or(std::stoi(split)));
  }

  std::optional<egret::Clock::time_point> due(int64_t sentence) const {
    if (!context().activated) return std::nullopt;
    return *context().activated + std::chrono::ceil<egret::Clock::duration>(Seconds(double(sentence) / rate_));
  }

  egret::Backlog backlog(int64_t next) const {
    auto now = egret::Clock::now();
    auto first = due(next);
    if (!first || *first > now || next >= total_) return {};
    int64_t after = std::min(static_cast<int64_t>(Seconds(now - *first).count() * rate_), total_ - 1 - next);
    return {1 + after / stride, now - *first};
  }

  egret::Stream out_{this, {"sentence"}};
  uint32_t vocabulary_;
  int64_t total_;
  double rate_;
  std::vector<std::string> text_;
};
