#pragma once

#include <map>
#include <sstream>

#include "egret/detail/message.h"
#include "egret/stream.h"
#include "egret/tuple.h"

namespace egret {

namespace detail {
class Metric;
class Session;
void write_log(const std::string& line);
}  // namespace detail

// Writes a line to the instance's log, as does anything on standard output or standard error.
template <class... T>
void log(const T&... parts) {
  std::ostringstream line;
  (line << ... << parts) << '\n';
  detail::write_log(line.str());
}

// A Context describes one instance. What follows inputs changes as the topology runs.
struct Context {
  std::string topology;
  std::string component;
  int index = 0;
  std::vector<Input> inputs;

  int parallelism = 1;
  bool paused = false;
  std::optional<Clock::time_point> activated;  // when the topology was first allowed to read input
  std::map<std::string, std::string, std::less<>> config;
};

// A Component is a spout or a bolt. Its constructor declares its streams, state and metrics, and does no more, since
// it also runs wherever the topology is built. Files and connections belong in open.
class Component {
 public:
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  virtual ~Component() = default;

  // None of these may emit.
  virtual void open() {}
  virtual void context_changed() {}
  virtual void close() {}

  const Context& context() const { return context_; }

  // Gives a key's present value, or "" if it is not set. `egret update --runtime-config` changes it live.
  std::string config(std::string_view key) const;

 protected:
  Component() = default;

 private:
  friend class Bolt;
  friend class BasicSpout;
  friend class BasicAckedSpout;
  friend class Stream;
  friend class detail::Metric;
  friend class detail::Session;
  friend class testing::Rig;

  // Adds to the answer to hello.
  virtual void describe_kind(detail::Answer& done) const = 0;
  // Carries out a request that is for this kind of component, or returns false.
  virtual bool handle_request(const detail::Request& request, detail::Answer& done) = 0;
  virtual size_t count_keys() const { return 0; }
  // Lets go of whatever may refer to the members of the user's class, which are about to be closed or destroyed.
  virtual void drop_readers() {}

  void introduce(detail::Answer& done) const;
  void respond(const detail::Request& request, detail::Answer& done);
  void take_context(const detail::Request& request);

  Context context_;
  bool opened_ = false;
  detail::Outbox outbox_;
  std::vector<std::pair<Anchor, bool>> settled_;  // and whether it failed; these follow the emits anchored to them
  std::vector<const detail::Metric*> metrics_;
};

}  // namespace egret
