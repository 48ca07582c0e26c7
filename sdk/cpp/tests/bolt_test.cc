#include <egret/testing.h>

#include "container.h"

namespace {

// Counts words, and misbehaves on some after it has counted them. A tick emits and forgets the counts above 1.
class Tally : public egret::Bolt {
 public:
  Tally() {
    on_tick(std::chrono::seconds(1), [this] {
      seen_.erase_if([this](const std::string& word, int64_t n) {
        if (n > 1) out_.emit(word, n);
        return n > 1;
      });
    });
    on_flush([this] { seen_["any"]; });
  }

 private:
  void execute(const Tuple& tuple) override {
    auto [word] = tuple.as<std::string_view>();
    words_.add();
    out_.emit(word, ++seen_[word]);
    if (word == "boom") {
      seen_.erase("keep");
      throw std::runtime_error("it broke");
    }
    if (word == "reject") throw egret::Reject("not that");
    if (word == "short") out_.emit(word);
    if (word == "number") tuple.get<int>("word");
    if (word == "other") tuple.get<int>("wrod");
    if (word == "visit") seen_.for_each([](const std::string&, int64_t&) {});
    if (word == "far") out_.to(3);
  }

  egret::Stream out_{this, {"word", "n"}};
  egret::State<std::string, int64_t> seen_{this, "seen"};
  egret::Counter words_{this, "words_total", "Words.", {{"language", "en"}}};
};

// Holds every other tuple, and then emits the two together.
class Pairs : public egret::Bolt {
  egret::Stream pairs{this, {"word"}};
  egret::Stream notes{this, "notes", {"word"}};
  std::optional<egret::Anchor> first;

  void execute(const Tuple& tuple) override {
    if (!first) {
      first = hold();
      return;
    }
    egret::Anchor second = hold();
    pairs.to(pairs.instances() - 1).anchored({*first, second}).emit_row(tuple.values());
    notes.anchored({}).emit("loose");
    ack(*first);
    fail(second);
  }
};

}  // namespace

TEST(a_key_group_moves_with_its_state) {
  auto giver = Container::open<Tally>(), taker = Container::open<Tally>();
  CHECK(giver->hello.last<std::string>("state") == "cpp-1");
  CHECK(giver->ask(batch({"a", "bb", "a"})).emitted() == encoded("a", 1, "bb", 1, "a", 2));
  CHECK(giver->ask(Ask("save").set("group", 900)).last<std::string>("state").empty());
  auto shard = giver->ask(Ask("save").set("group", 1)).last<egret::Bytes>("state");
  giver->ask(Ask("drop").set("group", 1));
  taker->ask(Ask("load").set("group", 1).set("state", shard));
  CHECK(giver->ask(batch({"a", "bb"})).emitted() == encoded("a", 1, "bb", 2));
  CHECK(taker->ask(batch({"a", "bb"})).emitted() == encoded("a", 3, "bb", 1));
}

// Never change these bytes: users have others like them.
TEST(a_key_group_of_format_1_opens) {
  auto bolt = Container::open<Tally>();
  const std::string stored = "\x05\x04seen\x0a\x02\x05\x01z\x02\x52";  // "seen" is {"z": 41}
  bolt->ask(Ask("load").set("group", 1).set("state", egret::Bytes{stored}));
  CHECK(bolt->ask(Ask("save").set("group", 1)).last<std::string>("state") == stored);
  CHECK(bolt->ask(batch({"z"})).emitted() == encoded("z", 42));
}

TEST(state_that_the_bolt_no_longer_declares_is_not_lost_in_silence) {
  auto bolt = Container::open<Tally>();
  auto load = [&](const std::string& shard) {
    return bolt->ask(Ask("load").set("state", egret::Bytes{shard})).error();
  };
  CHECK_CONTAINS(load(encoded("old", nullptr)), "\"old\" cannot be loaded: the bolt has none of that name");
  CHECK_CONTAINS(load(encoded("seen", egret::Labels{{"a", "b"}})), "expected an integer, but found a string");
}

TEST(a_tentative_tuple_that_fails_leaves_the_state_as_it_was) {
  auto bolt = Container::open<Tally>();
  bolt->ask(batch({"keep"}).set("tentative", true));
  CHECK(bolt->ask(batch({"boom"}).set("tentative", true)).error() == "it broke");
  CHECK(bolt->ask(Ask("metrics")).last<int>("keys") == 1);
  CHECK(bolt->ask(batch({"keep", "boom"})).emitted() == encoded("keep", 2, "boom", 1));
  bolt->ask(batch({"boom"}).set("tentative", true));
  CHECK(bolt->ask(batch({"boom"})).emitted() == encoded("boom", 2));
}

TEST(an_exception_names_its_tuple_and_what_was_emitted_stands) {
  auto bolt = Container::open<Tally>();
  Exchange failed = bolt->ask(batch({"a", "b", "reject", "c"}).set("trace", true));
  CHECK(failed.error() == "not that" && failed.last<int>("at") == 2 && failed.last<bool>("reject"));
  CHECK(failed.emitted() == encoded("a", 1, "b", 1, "reject", 1));
  CHECK(failed.emitted("causes") == column<int32_t>({0, 1, 2}).data);
  CHECK(!bolt->ask(batch({"boom"})).last<bool>("reject"));
}

TEST(misuse_is_explained) {
  auto bolt = Container::open<Tally>();
  auto error = [&](const std::string& word) { return bolt->ask(batch({word})).error(); };
  CHECK_CONTAINS(error("short"), "got 1 values; emit one for each of its fields: \"word\", \"n\"");
  CHECK_CONTAINS(error("number"), "field \"word\" of stream \"default\" of split: expected an integer");
  CHECK_CONTAINS(error("other"), "has no field \"wrod\"; it has \"word\"");
  CHECK_CONTAINS(error("visit"), "can only be visited in a tick or a flush");
  CHECK_CONTAINS(error("far"), "no receiver 3; its bolt has 3 instances");
  CHECK_CONTAINS(bolt->ask(Ask("flush")).error(), "in a tick or a flush, use for_each");
  Ask ungrouped = Ask("process").set("n", 1).set("tuples", egret::Bytes{encoded("a")});
  CHECK_CONTAINS(bolt->ask(ungrouped).error(), "an input that is grouped by fields");
}

TEST(a_tick_reaches_every_key_group) {
  auto bolt = Container::open<Tally>();
  CHECK(bolt->hello.last<std::chrono::seconds>("tick").count() == 1 && bolt->hello.last<bool>("flush"));
  bolt->ask(batch({"a", "a", "bb", "ccc", "ccc"}));
  CHECK(bolt->ask(Ask("tick")).emitted() == encoded("a", 2, "ccc", 2));
  CHECK(bolt->ask(Ask("metrics")).last<int>("keys") == 1);
}

TEST(metrics_are_reported_with_their_labels) {
  auto bolt = Container::open<Tally>();
  bolt->ask(batch({"a", "b"}));
  auto [metric] = bolt->ask(Ask("metrics")).last<std::tuple<std::map<std::string, Value>>>("metrics");
  CHECK(metric["name"] == Value("words_total") && metric["kind"] == Value("counter") && metric["value"] == Value(2.0));
  CHECK(metric["labels"] == Value(egret::Labels{{"language", "en"}}));
}

TEST(much_output_leaves_in_parts) {
  Strings words(3, std::string(60'000, 'x'));
  Exchange answers = Container::open<Tally>()->ask(batch(words).set("trace", true));
  CHECK(answers.ops == Strings{"emit", "emit", "done"});
  CHECK(answers.emitted() == encoded(words[0], 1, words[0], 2, words[0], 3));
  CHECK(answers.emitted("causes") == column<int32_t>({0, 1, 2}).data);
}

TEST(a_tracked_tuple_anchors_its_emits_and_is_acked_unless_it_throws) {
  auto bolt = Container::open<Tally>();
  Exchange answers = bolt->ask(batch({"a"}).set("id", 7));
  CHECK(answers.ops == Strings{"emit", "settle", "done"} && answers.get<Numbers>("anchors", 0) == Numbers{7});
  CHECK(answers.get<int>("id", 1) == 7 && !answers.get<bool>("failed", 1));
  CHECK(bolt->ask(batch({"boom"}).set("id", 8)).ops == Strings{"emit", "error"});
  CHECK(bolt->ask(batch({"a"})).get<Numbers>("anchors", 0).empty());
}

TEST(held_tuples_are_settled_after_what_is_anchored_to_them) {
  auto bolt = Container::open<Pairs>();
  CHECK(bolt->ask(batch({"a"}).set("id", 1)).ops == Strings{"done"});
  Exchange answers = bolt->ask(batch({"b"}).set("id", 2));
  CHECK(answers.ops == Strings{"emit", "emit", "settle", "settle", "done"});
  CHECK(answers.emitted() == encoded("b", "loose") && answers.emitted("targets") == column<int32_t>({2}).data);
  CHECK(answers.get<Numbers>("anchors", 0) == Numbers{1, 2});
  CHECK(answers.get<int>("stream", 1) == 1 && answers.get<Numbers>("anchors", 1).empty());
  CHECK(!answers.get<bool>("failed", 2) && answers.get<int>("id", 3) == 2 && answers.get<bool>("failed", 3));
}

TEST(a_rig_drives_bolts_without_a_container) {
  Pairs pairs;
  Tally tally;
  egret::testing::Rig first(pairs, {"word"}), second(tally, {"word"});
  for (const char* word : {"held", "a", "a"}) first.feed(word);
  first.pass(second);
  second.tick();
  CHECK(second.take<std::string, int>() == std::vector<std::tuple<std::string, int>>{{"a", 1}, {"a", 2}, {"a", 2}});
  CHECK(second.take<std::string>().empty());
  CHECK_THROWS("no stream \"note\"", first.pass(second, "note"));
}
