#include "container.h"

namespace {

const egret::Clock::time_point later(std::chrono::hours(5));

// A split's name is its script, with a letter for each record.
class Scripted : public egret::Spout<size_t> {
 public:
  Scripted() {
    on_backlog([](const std::string& split, std::optional<size_t> from) {
      return egret::Backlog{static_cast<int64_t>(split.size() - from.value_or(0)), std::chrono::seconds(2)};
    });
  }

 private:
  struct Player : Reader {
    Player(Scripted& owner, std::string text, size_t from) : spout(owner), script(std::move(text)), at(from) {}
    ~Player() override { spout.closed_.push_back(script); }

    Next next() override {
      if (at == script.size()) return Next::ended();
      if (script[at] == '.') return Next::idle(later);
      if (script[at] != '-') spout.out_.emit(script.substr(at, 1));
      if (script[at] == '2') spout.out_.emit("again");
      if (script[at] == '~') return Next::idle();
      if (script[at] == '!' && !std::exchange(failed, true)) throw std::runtime_error("it broke");
      if (script[at++] == '?') throw egret::BadRecord("?", "no idea");
      return Next::record();
    }

    size_t position() const override { return at; }

    Scripted& spout;
    std::string script;
    size_t at;
    bool failed = false;
  };

  egret::Splits splits() override { return {{"ab"}, false}; }

  std::unique_ptr<Reader> open_split(const std::string& split, std::optional<size_t> from) override {
    return std::make_unique<Player>(*this, split, from.value_or(0));
  }

  egret::Stream out_{this, {"letter"}};
  Strings closed_;  // so that the sanitizer objects if a reader outlives the spout's members
};

class Playing {
 public:
  explicit Playing(std::string script, const Value& from = Value()) : script_(std::move(script)) {
    spout_->ask(Ask("open_split").set("split", script_).set("position", from));
  }

  // Reads for as long as only the clock cuts a read short.
  Exchange read(size_t most = 100) const {
    Exchange all;
    Numbers positions;
    for (bool more = true; more;) {
      Exchange one = spout_->ask(Ask("read").set("split", script_).set("most", most - positions.size()));
      for (auto position : one.last<Numbers>("positions")) positions.push_back(position);
      all.ops.insert(all.ops.end(), one.ops.begin(), one.ops.end());
      all.answers.insert(all.answers.end(), one.answers.begin(), one.answers.end());
      more = positions.size() < most && one.ops.back() == "done" && one.answers.back().size() == 2;
    }
    all.answers.back()["positions"] = Value(positions);
    return all;
  }

 private:
  std::string script_;
  std::unique_ptr<Container> spout_ = Container::open<Scripted>();
};

// Emits what it has been told, untracked, and otherwise a tracked tuple.
class Echoing : public egret::AckedSpout<std::string> {
  egret::Stream out{this, {"text"}};
  std::string told;
  int sent = 0;

  Next next() override {
    if (!told.empty()) {
      out.emit(std::exchange(told, ""));
      return Next::record();
    }
    if (sent == 3) return Next::ended();
    track("m" + std::to_string(++sent));
    out.emit(sent);
    if (sent == 3) throw std::runtime_error("it broke");
    return Next::record();
  }

  void ack(const std::string& id) override { told += "+" + id; }
  void fail(const std::string& id) override { told += "-" + id; }
};

}  // namespace

TEST(a_spout_tells_its_splits_and_backlog) {
  auto spout = Container::open<Scripted>();
  CHECK(spout->hello.last<std::string>("kind") == "spout" && spout->hello.last<bool>("backlog"));
  Exchange splits = spout->ask(Ask("splits"));
  CHECK(splits.last<Strings>("splits") == Strings{"ab"} && !splits.last<bool>("complete"));
  CHECK(spout->ask(Ask("backlog").set("split", "abc")).last<int>("tuples") == 3);
  Exchange backlog = spout->ask(Ask("backlog").set("split", "abc").set("position", 2));
  CHECK(backlog.last<int>("tuples") == 1 && backlog.last<std::chrono::seconds>("age").count() == 2);
}

TEST(a_split_is_read_from_its_position_to_its_end) {
  Playing split("abcd", Value(1));
  Exchange first = split.read(2), rest = split.read();
  CHECK(first.emitted() == encoded("b", "c") && first.last<Numbers>("positions") == Numbers{2, 3});
  CHECK(!first.last<bool>("ended") && rest.emitted() == encoded("d") && rest.last<bool>("ended"));
}

TEST(a_record_may_make_no_tuple_or_several) {
  Exchange read = Playing("-2.").read();
  CHECK(read.emitted() == encoded("2", "again") && read.last<Numbers>("positions") == Numbers{1, 2});
  CHECK(read.last<bool>("idle") && read.last<egret::Clock::time_point>("until") == later);
}

TEST(a_bad_record_is_passed_over_with_what_it_emitted) {
  Playing split("a?b");
  Exchange read = split.read();
  CHECK(read.emitted() == encoded("a") && read.last<Numbers>("positions") == Numbers{1, 2});
  auto bad = read.last<std::map<std::string, std::string>>("bad");
  CHECK(bad.at("record") == "?" && bad.at("message") == "no idea");
  CHECK(split.read().emitted() == encoded("b"));
}

TEST(a_readers_error_follows_the_records_before_it_and_loses_none) {
  Playing split("a!b");
  Exchange read = split.read();
  CHECK(read.emitted() == encoded("a") && read.last<Numbers>("positions") == Numbers{1} && read.error() == "it broke");
  CHECK(split.read().emitted() == encoded("!", "b"));
  CHECK_CONTAINS(Playing("~").read().error(), "must return Next::record()");
}

TEST(an_acked_spout_hears_once_of_each_id_that_it_tracks) {
  auto spout = Container::open<Echoing>();
  auto first = spout->ask(Ask("next")).last<int>("id"), second = spout->ask(Ask("next")).last<int>("id");
  Exchange broken = spout->ask(Ask("next"));
  CHECK(broken.ops == Strings{"error"});
  spout->ask(Ask("fail").set("id", second));
  spout->ask(Ask("ack").set("id", first));
  spout->ask(Ask("ack").set("id", first));
  Exchange told = spout->ask(Ask("next"));
  CHECK(told.emitted() == encoded("-m2+m1") && told.last<int>("id") == 0);
  CHECK(spout->ask(Ask("next")).last<bool>("ended"));
}
