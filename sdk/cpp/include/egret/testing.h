// Calls a bolt directly, with no container, for unit tests and benchmarks.
#pragma once

#include "egret/bolt.h"

namespace egret::testing {

// A Rig opens a bolt, feeds it, and keeps what it emits. All keys are in one group, and no tuple is in a tree.
//
//   Split split;
//   egret::testing::Rig rig(split, {"sentence"});
//   rig.feed("to be");
//   auto words = rig.take<std::string>();  // {{"to"}, {"be"}}
class Rig {
 public:
  Rig(Bolt& bolt, std::vector<std::string> fields, Context context = {});
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  template <class... T>
  void feed(const T&... values) {
    if (sizeof...(T) != tuple_.size()) throw std::invalid_argument("feed takes a value for each of the rig's fields");
    fed_.clear();
    (Encoder(fed_).put(values), ...);
    execute(fed_, 1);
  }

  void tick();
  void flush();

  // These two empty one of the bolt's streams: into a vector, or into another bolt.
  template <class... T>
  std::vector<std::tuple<T...>> take(std::string_view stream = "default") {
    Stream& from = find(stream);
    Input input{"", from.name_, from.fields_};
    Tuple tuple(input);
    Decoder batch(from.tuples_);
    std::vector<std::tuple<T...>> tuples;
    while (tuples.size() < from.count_) {
      tuple.read(batch);
      tuples.push_back(tuple.as<T...>());
    }
    from.truncate(0, 0);
    return tuples;
  }

  void pass(Rig& next, std::string_view stream = "default");

 private:
  Stream& find(std::string_view stream) const;
  void execute(std::string_view tuples, size_t count);

  Bolt& bolt_;
  Input input_;
  Tuple tuple_{input_};
  std::string fed_;
};

}  // namespace egret::testing
