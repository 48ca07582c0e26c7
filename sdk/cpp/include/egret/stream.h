#pragma once

#include "egret/value.h"

namespace egret {

class Component;
class Stream;

namespace testing {
class Rig;
}

// An Anchor is an input tuple that its bolt has yet to ack or fail. See Bolt::hold.
struct Anchor {
  int64_t id = 0;  // 0 for a tuple that is in no tree

  bool operator==(Anchor other) const { return id == other.id; }
};

namespace detail {

class Channel;

// An Outbox is what a component's streams share: where their tuples go, and what those derive from.
struct Outbox {
  std::vector<Stream*> streams;
  const Channel* channel = nullptr;

  // These describe the request at hand.
  bool open = false;    // it may emit
  bool eager = false;   // a full batch leaves at once, as nothing will be taken back
  bool traced = false;  // each tuple's cause is sent with it
  int32_t cause = 0;
  std::vector<Anchor> anchors;

  void reset();
  bool full() const;
  void send();

  // moved says whether anything has been emitted since mark, and rewind takes it back.
  void mark();
  bool moved() const;
  void rewind();
};

}  // namespace detail

// A Route is a stream with a choice of receiver or of anchors: `words.to(2).anchored({a, b}).emit(word)`.
class Route {
 public:
  // Chooses the receiver, from 0 to below Stream::instances, on a stream with a direct grouping.
  Route to(int instance) &&;

  // Puts the tuple in these tuples' trees, in place of those of the one at hand. With none, it is in no tree.
  Route anchored(std::vector<Anchor> anchors) &&;

  template <class... T>
  void emit(const T&... values) const;
  void emit_row(const std::vector<Value>& values) const;

 private:
  friend class Stream;
  explicit Route(Stream& stream) : stream_(&stream) {}

  Stream* stream_;
  std::optional<int32_t> target_;
  std::optional<std::vector<Anchor>> anchors_;
};

// A Stream is an output of a component, and one of its members: `egret::Stream words{this, {"word"}};`
class Stream {
 public:
  Stream(Component* owner, std::initializer_list<std::string> fields) : Stream(owner, "default", fields) {}
  Stream(Component* owner, std::string name, std::vector<std::string> fields);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Sends a tuple, with a value for each field. It waits while the receivers are behind. Under an acked spout, the
  // tuple is anchored to the one at hand.
  template <class... T>
  void emit(const T&... values) {
    Route(*this).emit(values...);
  }

  void emit_row(const std::vector<Value>& values) { Route(*this).emit_row(values); }

  Route to(int instance) { return Route(*this).to(instance); }
  Route anchored(std::vector<Anchor> anchors) { return Route(*this).anchored(std::move(anchors)); }

  // Counts the instances of the stream's first subscriber. That changes as the topology runs.
  int instances() const { return instances_; }

 private:
  friend class Component;
  friend class Route;
  friend class testing::Rig;
  friend struct detail::Outbox;

  template <class Write>
  void append(const Route& route, size_t values, Write write) {
    begin(route, values);
    size_t before = tuples_.size();
    try {
      Encoder out(tuples_);
      write(out);
    } catch (...) {
      tuples_.resize(before);
      throw;
    }
    end(route);
  }

  void begin(const Route& route, size_t values);
  void end(const Route& route);
  void send();
  void truncate(size_t count, size_t bytes);

  detail::Outbox& outbox_;
  size_t position_;
  std::string name_;
  std::vector<std::string> fields_;
  int instances_ = 0;

  // The batch that is being filled. Its tuples have the same anchors, and all have a target or none has.
  size_t count_ = 0;
  std::string tuples_;
  std::vector<int32_t> causes_, targets_;
  std::vector<Anchor> anchors_;
  size_t marked_count_ = 0, marked_bytes_ = 0;
};

template <class... T>
void Route::emit(const T&... values) const {
  stream_->append(*this, sizeof...(T), [&]([[maybe_unused]] Encoder& out) { (out.put(values), ...); });
}

}  // namespace egret
