#include "container.h"

namespace {

using Values = std::map<std::string, Value>;

class Greeter : public egret::Bolt {
 public:
  explicit Greeter(const egret::Parameters& parameters)
      : greeting_(parameters.get<std::string>("greeting", "hello")), times_(parameters.get<int>("times", 1)) {}

 private:
  void context_changed() override { ++changes_; }
  void close() override { out_.emit("bye", 0, 0, "", 0); }

  void execute(const Tuple& tuple) override {
    if (tuple.get<std::string_view>(0) == "odd") throw 1;
    out_.emit(greeting_, times_, context().index, config("mood"), changes_);
  }

  egret::Stream out_{this, "said", {"greeting", "times", "index", "mood", "changes"}};
  std::string greeting_;
  int times_, changes_ = 0;
};

Exchange greet(const std::string& name, const Values& parameters, int version = 1) {
  Container container({egret::component<Greeter>("one"), egret::component<Greeter>("two")});
  return container.ask(Ask("hello").set("version", version).set("class", name).set("parameters", parameters));
}

}  // namespace

TEST(hello_describes_the_class_that_it_names) {
  Exchange hello = greet("two", {{"times", Value(2)}});
  CHECK(hello.last<int>("version") == 1 && hello.last<std::string>("layout") == "rows");
  CHECK(hello.last<std::string>("kind") == "bolt" && hello.last<std::string>("state").empty());
  auto [stream] = hello.last<std::tuple<Values>>("streams");
  CHECK(stream["name"] == Value("said") && stream["fields"].as<Strings>().size() == 5);
}

TEST(a_hello_that_cannot_be_met_says_why) {
  CHECK_CONTAINS(greet("three", {}).error(), "no class \"three\"; it has \"one\", \"two\"");
  CHECK_CONTAINS(greet("one", {}, 2).error(), "speaks version 2");
  CHECK_CONTAINS(greet("one", {{"time", Value(2)}}).error(), "\"time\"; the class takes \"greeting\", \"times\"");
  CHECK_CONTAINS(greet("one", {{"times", Value("2")}}).error(), "\"times\": expected an integer, but found a string");
  CHECK_THROWS("\"times\" is missing", egret::Parameters().get<int>("times"));
}

TEST(the_context_follows_the_container) {
  auto bolt = Container::open<Greeter>();
  CHECK(bolt->ask(batch({"a"})).emitted() == encoded("hello", 1, 2, "", 0));
  bolt->ask(Ask("context").set("config", egret::Labels{{"mood", "good"}}).set("unheard_of", 1));
  CHECK(bolt->ask(batch({"a"})).emitted() == encoded("hello", 1, 2, "good", 1));
}

TEST(whatever_goes_wrong_is_answered_with_an_error) {
  auto bolt = Container::open<Greeter>();
  CHECK_CONTAINS(bolt->ask(batch({"odd"})).error(), "no std::exception");
  CHECK_CONTAINS(bolt->ask(Ask("read")).error(), "takes no request \"read\"");
  CHECK_CONTAINS(bolt->ask(Ask("process").set("n", 1)).error(), "cut short");
  CHECK_CONTAINS(bolt->ask(Ask("close")).error(), "can only emit in execute");
}
