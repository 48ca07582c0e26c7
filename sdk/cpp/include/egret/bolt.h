#pragma once

#include <functional>

#include "egret/component.h"

namespace egret {

namespace detail {
class BasicState;
}

// Throw Reject for a tuple that is at fault itself, before changing anything. It becomes a dead letter if the topology
// has a sink for those. Any other exception is left to the bolt's error policy.
struct Reject : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A Bolt processes tuples.
class Bolt : public Component {
 public:
  // Under an acked spout, the tuple is acked when this returns, unless it has been held.
  virtual void execute(const Tuple& tuple) = 0;

 protected:
  // From the constructor: has tick called at an interval, between tuples, and once more when the input has ended.
  void on_tick(std::chrono::nanoseconds every, std::function<void()> tick);

  // From the constructor: has flush called before every checkpoint and change of plan. A bolt that gathers tuples
  // outside a State must write or emit them then, or lose them in a restore or a move.
  void on_flush(std::function<void()> flush) { flush_ = std::move(flush); }

  // Takes charge of the tuple at hand, which must then be acked or failed before the message time-out. For a tuple
  // that does not derive from an acked spout these do nothing, but fail throws if a restore would replay it.
  Anchor hold();
  void ack(Anchor tuple) { settle(tuple, false); }
  void fail(Anchor tuple) { settle(tuple, true); }

 private:
  friend class detail::BasicState;
  friend class testing::Rig;

  static constexpr int no_group = -1, all_groups = -2;

  void describe_kind(detail::Answer& done) const final;
  bool handle_request(const detail::Request& request, detail::Answer& done) final;
  size_t count_keys() const final;

  void process(const detail::Request& request);
  void execute_tentatively(const Tuple& tuple);
  void between_tuples(const std::function<void()>& call);
  void settle(Anchor tuple, bool failed);
  std::string save(size_t group) const;
  void load(size_t group, std::string_view shard);

  bool replayed_ = false;
  std::chrono::nanoseconds tick_every_{};
  std::function<void()> tick_, flush_;
  std::map<std::string, detail::BasicState*, std::less<>> states_;

  // These describe the tuple at hand.
  int group_ = no_group;  // whose state may change
  bool tentative_ = false;
  bool held_ = false;
};

}  // namespace egret
