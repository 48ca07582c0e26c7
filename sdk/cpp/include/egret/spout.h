#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <unordered_map>

#include "egret/component.h"

namespace egret {

// Next says what came of asking a spout for a record.
struct Next {
  enum class Outcome { record, idle, ended };

  // It has taken one record, and emitted any number of tuples for it.
  static Next record() { return {Outcome::record, {}}; }
  // It has none at present, and is to be asked again within 50 ms, or at a time.
  static Next idle(std::optional<Clock::time_point> until = {}) { return {Outcome::idle, until}; }
  static Next ended() { return {Outcome::ended, {}}; }

  Outcome outcome;
  std::optional<Clock::time_point> until;
};

// Throw BadRecord from Reader::next after passing over a record that makes no tuple. It becomes a dead letter if the
// topology has a sink for those.
struct BadRecord : std::runtime_error {
  BadRecord(std::string text, const std::string& why) : runtime_error(why), record(std::move(text)) {}

  std::string record;
};

struct Splits {
  std::vector<std::string> names;
  bool complete = true;  // there will be no more
};

// A Backlog is input that has yet to be read.
struct Backlog {
  int64_t tuples = 0;              // an estimate will do
  std::chrono::nanoseconds age{};  // how long the oldest has waited
};

// BasicSpout is the part of a Spout that does not depend on the type of its positions.
class BasicSpout : public Component {
 public:
  // Names the splits. It is called every few seconds until they are complete, in a process that is never opened.
  virtual Splits splits() = 0;

 private:
  template <class>
  friend class Spout;

  class BasicReader {
   public:
    virtual ~BasicReader() = default;

    // Takes the next record and emits it. It must not wait for input. If it throws anything but BadRecord, it must
    // not have moved, as it may be tried again.
    virtual Next next() = 0;

    virtual void encode_position(Encoder& out) const = 0;
  };

  struct OpenSplit {
    std::unique_ptr<BasicReader> reader;
    std::exception_ptr failure;  // which came after records that had to be handed over first
  };

  virtual std::unique_ptr<BasicReader> open_at(const std::string& split, const Value& position) = 0;

  void describe_kind(detail::Answer& done) const final;
  bool handle_request(const detail::Request& request, detail::Answer& done) final;
  void drop_readers() final { open_.clear(); }
  void read(OpenSplit& split, int most, detail::Answer& done);

  std::map<std::string, OpenSplit> open_;
  std::function<Backlog(const std::string&, const Value&)> backlog_;
};

// A Spout reads input that comes in splits, such as files or partitions, each of which can be read again from a
// position. The engine deals the splits to the instances, moves them, and keeps their positions in its checkpoints.
template <class Position>
class Spout : public BasicSpout {
 public:
  class Reader : public BasicReader {
   public:
    // Gives the place just after the last record that next has taken.
    virtual Position position() const = 0;

   private:
    void encode_position(Encoder& out) const final { out.put(position()); }
  };

  // Starts reading at a position that one of the split's readers gave, or else at its start.
  virtual std::unique_ptr<Reader> open_split(const std::string& split, std::optional<Position> from) = 0;

 protected:
  // From the constructor: has backlog asked what waits after a position, so that the autopilot can size the topology
  // in one step. It is called about twice a second, in a process that is never opened.
  void on_backlog(std::function<Backlog(const std::string& split, std::optional<Position> from)> backlog) {
    backlog_ = [typed = std::move(backlog)](const std::string& split, const Value& position) {
      return typed(split, position.as<std::optional<Position>>());
    };
  }

 private:
  std::unique_ptr<BasicReader> open_at(const std::string& split, const Value& position) final {
    return open_split(split, position.as<std::optional<Position>>());
  }
};

// BasicAckedSpout is the part of an AckedSpout that does not depend on the type of its ids.
class BasicAckedSpout : public Component {
 public:
  // Takes the next record and emits it. It must not wait for input. A spout that replays failed records from its own
  // memory must give those first.
  virtual Next next() = 0;

 private:
  template <class>
  friend class AckedSpout;

  virtual void conclude(int64_t tree, bool failed) = 0;
  virtual void forget(int64_t tree) = 0;

  void describe_kind(detail::Answer& done) const final;
  bool handle_request(const detail::Request& request, detail::Answer& done) final;
  void take(detail::Answer& done);
  int64_t name_tree();

  int64_t tree_ = 0;  // the number of the latest
  bool named_ = false;
};

// An AckedSpout is a spout in Heron's style, for a source such as a message queue that has no positions to return to.
template <class Id>
class AckedSpout : public BasicAckedSpout {
 public:
  // Neither may emit.
  virtual void ack(const Id& id) = 0;
  virtual void fail(const Id& id) = 0;

 protected:
  // From next: asks for ack or fail to be called with id, for all that this call emits and all that derives from it.
  void track(Id id) { ids_.emplace(name_tree(), std::move(id)); }

 private:
  void conclude(int64_t tree, bool failed) final {
    if (auto entry = ids_.extract(tree)) failed ? fail(entry.mapped()) : ack(entry.mapped());
  }

  void forget(int64_t tree) final { ids_.erase(tree); }

  std::unordered_map<int64_t, Id> ids_;  // by tree
};

}  // namespace egret
