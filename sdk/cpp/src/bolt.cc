#include "egret/bolt.h"

#include "egret/state.h"
#include "text.h"

namespace egret {

void Bolt::on_tick(std::chrono::nanoseconds every, std::function<void()> tick) {
  if (every < std::chrono::milliseconds(1)) throw std::invalid_argument("ticks must be a millisecond or more apart");
  tick_every_ = every;
  tick_ = std::move(tick);
}

Anchor Bolt::hold() {
  held_ = true;
  return outbox_.anchors.empty() ? Anchor{} : outbox_.anchors.front();
}

void Bolt::settle(Anchor tuple, bool failed) {
  if (tuple.id != 0) {
    settled_.emplace_back(tuple, failed);
  } else if (failed && replayed_) {
    throw std::runtime_error("a tuple has failed that no spout replays by itself; to pass over it, throw Reject");
  }
}

void Bolt::describe_kind(detail::Answer& done) const {
  done.set("kind", "bolt").set("tick", tick_every_).set("flush", flush_ != nullptr);
  if (!states_.empty()) done.set("state", "cpp-1");
}

size_t Bolt::count_keys() const {
  size_t keys = 0;
  for (const auto& [name, state] : states_) keys += state->size();
  return keys;
}

bool Bolt::handle_request(const detail::Request& request, detail::Answer& done) {
  group_ = no_group;
  std::string_view op = request.op();
  if (op == "open") replayed_ = request.get<bool>("replayed");
  if (op == "process") {
    auto began = std::chrono::steady_clock::now();
    process(request);
    done.set("took", std::chrono::nanoseconds(std::chrono::steady_clock::now() - began));
  } else if (op == "tick") {
    between_tuples(tick_);
  } else if (op == "flush") {
    between_tuples(flush_);
  } else if (op == "save") {
    done.add("state").bytes(save(request.get<uint16_t>("group")));
  } else if (op == "load" || op == "drop") {
    load(request.get<uint16_t>("group"), request.get<std::string_view>("state"));
  } else {
    return false;
  }
  return true;
}

void Bolt::process(const detail::Request& request) {
  auto n = request.get<size_t>("n");
  auto groups = request.get<std::string_view>("groups");
  if (!groups.empty() && groups.size() / sizeof(uint16_t) != n) throw DecodeError("a batch lacks some key groups");
  Tuple tuple(context_.inputs.at(request.get<size_t>("input")));
  Decoder batch(request.get<std::string_view>("tuples"));
  Anchor input{request.get<int64_t>("id")};
  bool tentative = request.get<bool>("tentative");

  outbox_.open = outbox_.eager = true;
  outbox_.traced = request.get<bool>("trace");
  if (input.id != 0) outbox_.anchors.push_back(input);
  held_ = false;
  for (size_t i = 0; i < n; ++i) {
    outbox_.cause = static_cast<int32_t>(i);
    tuple.read(batch);
    if (uint16_t group = 0; !groups.empty()) {
      std::memcpy(&group, groups.data() + i * sizeof group, sizeof group);
      group_ = group;
    }
    tentative ? execute_tentatively(tuple) : execute(tuple);
  }
  if (!held_) ack(input);
}

void Bolt::execute_tentatively(const Tuple& tuple) {
  auto conclude = [this](bool keep) {
    tentative_ = false;
    for (const auto& [name, state] : states_) state->conclude(keep);
  };
  tentative_ = true;
  try {
    execute(tuple);
  } catch (...) {
    conclude(false);
    throw;
  }
  conclude(true);
}

void Bolt::between_tuples(const std::function<void()>& call) {
  outbox_.open = outbox_.eager = true;
  group_ = all_groups;
  if (call) call();
}

// A shard is the name and the entries of each state that has any in the key group.
std::string Bolt::save(size_t group) const {
  std::string shard;
  Encoder out(shard);
  for (const auto& [name, state] : states_) {
    if (!state->has(group)) continue;
    out.put(name);
    state->save(group, out);
  }
  return shard;
}

void Bolt::load(size_t group, std::string_view shard) {
  for (const auto& [name, state] : states_) state->drop(group);
  for (Decoder in(shard); !in.done();) {
    auto name = in.get<std::string_view>();
    auto state = states_.find(name);
    try {
      if (state == states_.end()) throw DecodeError("the bolt has none of that name");
      Decoder entries(in.skip());
      state->second->load(group, entries);
    } catch (const DecodeError& error) {
      throw DecodeError("the stored state " + detail::quote(name) + " cannot be loaded: " + error.what() +
                        "; declare it as it was, or start without the checkpoint");
    }
  }
}

}  // namespace egret
