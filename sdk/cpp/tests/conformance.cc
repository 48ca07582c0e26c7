// The components that the engine's conformance suite asks of every language.
#include <egret/egret.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <set>

namespace {

using namespace std::chrono_literals;
using egret::Kind;
using egret::Next;
using egret::Tuple;
using egret::Value;

// Decodes a value to C++'s own types, and encodes it again.
Value remake(const Value& value) {
  switch (value.kind()) {
    case Kind::null:
      return Value(value.as<std::nullptr_t>());
    case Kind::boolean:
      return Value(value.as<bool>());
    case Kind::integer:
      return Value(value.as<int64_t>());
    case Kind::large_integer:
      return Value(value.as<uint64_t>());
    case Kind::floating:
      return Value(value.as<double>());
    case Kind::string:
      return Value(value.as<std::string>());
    case Kind::bytes:
      return Value(value.as<egret::Bytes>());
    case Kind::time:
      return Value(value.as<egret::Time>());
    case Kind::duration:
      return Value(value.as<std::chrono::nanoseconds>());
    case Kind::list: {
      auto items = value.as<std::vector<Value>>();
      for (Value& item : items) item = remake(item);
      return Value(items);
    }
    case Kind::map:
      break;
  }
  std::map<Value, Value> entries;
  for (const auto& [key, item] : value.as<std::map<Value, Value>>()) entries[remake(key)] = remake(item);
  return Value(entries);
}

class Echo : public egret::Bolt {
  egret::Stream out{this, {"id", "value"}};

  void execute(const Tuple& tuple) override { out.emit(remake(tuple.get<Value>(0)), remake(tuple.get<Value>(1))); }
};

class Lines : public egret::Spout<int64_t> {
 public:
  explicit Lines(const egret::Parameters& parameters)
      : splits_(parameters.get<int>("splits")), count_(parameters.get<int64_t>("count")) {
    on_backlog([this](const std::string&, std::optional<int64_t> from) {
      return egret::Backlog{std::max<int64_t>(available() - from.value_or(0), 0)};
    });
  }

 private:
  class LineReader : public Reader {
   public:
    LineReader(Lines& spout, int split, int64_t from) : spout_(spout), split_(split), i_(from) {}

    Next next() override {
      if (i_ >= spout_.count_) return Next::ended();
      if (i_ >= spout_.available()) return Next::idle();
      spout_.out_.emit("w" + std::to_string(i_ % 7) + " w" + std::to_string((i_ * i_ + split_) % 101) + " s" +
                       std::to_string(split_));
      ++i_;
      return Next::record();
    }

    int64_t position() const override { return i_; }

   private:
    Lines& spout_;
    int split_;
    int64_t i_;
  };

  int64_t available() const {
    std::string limit = config("limit");
    return limit.empty() ? count_ : std::min<int64_t>(count_, std::stoll(limit));
  }

  egret::Splits splits() override {
    egret::Splits all;
    for (int i = 0; i < splits_; ++i) all.names.push_back(std::to_string(i));
    return all;
  }

  std::unique_ptr<Reader> open_split(const std::string& split, std::optional<int64_t> from) override {
    return std::make_unique<LineReader>(*this, std::stoi(split), from.value_or(0));
  }

  egret::Stream out_{this, {"line"}};
  int splits_;
  int64_t count_;
};

class Split : public egret::Bolt {
  egret::Stream out{this, {"word"}};

  void execute(const Tuple& tuple) override {
    std::istringstream line(tuple.get<std::string>(0));
    for (std::string word; std::getline(line, word, ' ');) {
      if (!word.empty()) out.emit(word);
    }
  }
};

class Count : public egret::Bolt {
  egret::Stream out{this, {"word", "n", "pid"}};
  egret::State<Value, int64_t> seen{this, "seen"};
  egret::Counter words{this, "words_total", "Words counted."};

  void execute(const Tuple& tuple) override {
    auto word = tuple.get<Value>(0);
    out.emit(word, ++seen[word], getpid());
    words.add();
  }
};

class Queue : public egret::AckedSpout<int64_t> {
 public:
  explicit Queue(const egret::Parameters& parameters) : count_(parameters.get<int64_t>("count")) {
    for (int64_t n = 1; n <= count_; ++n) waiting_.push_back(n);
  }

 private:
  Next next() override {
    if (!waiting_.empty()) {
      track(waiting_.front());
      out_.emit(waiting_.front());
      waiting_.pop_front();
      return Next::record();
    }
    if (told_ < acked_.size()) {
      acks_.emit(acked_[told_++]);
      return Next::record();
    }
    return static_cast<int64_t>(told_) < count_ ? Next::idle() : Next::ended();
  }

  void ack(const int64_t& n) override { acked_.push_back(n); }
  void fail(const int64_t& n) override { waiting_.push_front(n); }

  egret::Stream out_{this, {"n"}};
  egret::Stream acks_{this, "acked", {"n"}};
  int64_t count_;
  std::deque<int64_t> waiting_;
  std::vector<int64_t> acked_;
  size_t told_ = 0;
};

class Flaky : public egret::Bolt {
  egret::Stream out{this, {"n"}};
  std::set<int64_t> failed;

  void execute(const Tuple& tuple) override {
    auto n = tuple.get<int64_t>(0);
    if (n % 10 == 0 && failed.insert(n).second) {
      fail(hold());
    } else {
      out.emit(n);
    }
  }
};

class Direct : public egret::Bolt {
  egret::Stream out{this, {"n"}};

  void execute(const Tuple& tuple) override {
    auto n = tuple.get<int>(0);
    out.to(n % out.instances()).emit(n);
  }
};

class Ticker : public egret::Bolt {
 public:
  Ticker() {
    on_tick(20ms, [this] { report(); });
    on_flush([this] { report(); });
  }

 private:
  void execute(const Tuple&) override { ++count_; }

  void report() {
    if (count_ > 0) out_.emit(std::exchange(count_, 0));
  }

  egret::Stream out_{this, {"n"}};
  int64_t count_ = 0;
};

class Faulty : public egret::Bolt {
  egret::Stream out{this, {"text"}};

  void context_changed() override {
    if (config("mood") == "new") egret::log("the context has changed");
  }

  void close() override {
    if (config("mood") == "sour") throw std::runtime_error("cannot close");
  }

  void execute(const Tuple& tuple) override {
    auto text = tuple.get<std::string_view>(0);
    if (text == "print") {
      std::puts("hello from stdout");
      egret::log("hello from stderr");
    } else if (text == "raise") {
      throw std::runtime_error("boom");
    } else if (text == "exit") {
      egret::log("last words");
      _exit(3);
    } else if (text == "hang") {
      for (;;) pause();
    } else if (text == "fail") {
      fail(hold());
    } else if (text == "garbage") {
      dprintf(3, "nonsense");
    } else {
      out.emit(text);
    }
  }
};

class Picky : public egret::Bolt {
  egret::Stream out{this, {"n"}};

  void execute(const Tuple& tuple) override {
    if (tuple.get<int>(0) == 2) throw egret::Reject("not two");
    out.emit(tuple.get<int>(0));
  }
};

class Patchy : public egret::Spout<int> {
  class Numbers : public Reader {
   public:
    Numbers(egret::Stream& out, int from) : out_(out), n_(from) {}

    Next next() override {
      if (n_ == 3) return Next::ended();
      if (++n_ == 2) throw egret::BadRecord("two", "no number");
      out_.emit(n_);
      return Next::record();
    }

    int position() const override { return n_; }

   private:
    egret::Stream& out_;
    int n_;
  };

  egret::Splits splits() override { return {{"all"}}; }

  std::unique_ptr<Reader> open_split(const std::string&, std::optional<int> from) override {
    return std::make_unique<Numbers>(out, from.value_or(0));
  }

  egret::Stream out{this, {"n"}};
};

}  // namespace

int main() {
  using egret::component;
  return egret::serve({component<Echo>("echo"), component<Lines>("lines"), component<Split>("split"),
                       component<Count>("count"), component<Queue>("queue"), component<Flaky>("flaky"),
                       component<Direct>("direct"), component<Ticker>("ticker"), component<Faulty>("faulty"),
                       component<Picky>("picky"), component<Patchy>("patchy")});
}
