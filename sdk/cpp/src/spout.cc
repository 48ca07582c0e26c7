#include "egret/spout.h"

#include "text.h"

namespace egret {
namespace {

constexpr std::chrono::milliseconds read_for{10};

void add_pause(detail::Answer& done, const Next& next) {
  if (next.outcome == Next::Outcome::ended) done.set("ended", true);
  if (next.outcome == Next::Outcome::idle) done.set("idle", true);
  if (next.until) done.set("until", *next.until);
}

// Calls a spout's next, and takes back what that has emitted unless it yields a record.
template <class Source>
Next attempt(detail::Outbox& outbox, Source& source) {
  outbox.mark();
  try {
    Next next = source.next();
    if (next.outcome != Next::Outcome::record && outbox.moved()) {
      throw std::logic_error("next has emitted, so it must return Next::record()");
    }
    return next;
  } catch (...) {
    outbox.rewind();
    throw;
  }
}

}  // namespace

void BasicSpout::describe_kind(detail::Answer& done) const {
  done.set("kind", "spout").set("state", "cpp-1").set("backlog", backlog_ != nullptr);
}

bool BasicSpout::handle_request(const detail::Request& request, detail::Answer& done) {
  std::string_view op = request.op();
  auto split = request.get<std::string>("split");
  if (op == "read") {
    read(open_.at(split), request.get<int>("most"), done);
  } else if (op == "splits") {
    Splits found = splits();
    done.set("splits", found.names).set("complete", found.complete);
  } else if (op == "backlog") {
    Backlog waiting = backlog_(split, request.get<Value>("position"));
    done.set("tuples", waiting.tuples).set("age", waiting.age);
  } else if (op == "open_split") {
    auto reader = open_at(split, request.get<Value>("position"));
    if (!reader) throw std::logic_error("open_split gave no reader for split " + detail::quote(split));
    open_[split] = {std::move(reader), nullptr};
  } else if (op == "close_split") {
    open_.erase(split);
  } else {
    return false;
  }
  return true;
}

void BasicSpout::read(OpenSplit& split, int most, detail::Answer& done) {
  if (split.failure) std::rethrow_exception(std::exchange(split.failure, nullptr));
  outbox_.open = outbox_.traced = true;
  auto deadline = std::chrono::steady_clock::now() + read_for;
  std::string positions;
  Encoder out(positions);
  int32_t& records = outbox_.cause;
  for (bool more = true; more && records < most; ++records) {
    try {
      if (Next next = attempt(outbox_, *split.reader); next.outcome != Next::Outcome::record) {
        add_pause(done, next);
        break;
      }
      more = !outbox_.full() && std::chrono::steady_clock::now() < deadline;
    } catch (const BadRecord& bad) {
      done.set("bad", std::map<std::string, std::string>{{"record", bad.record}, {"message", bad.what()}});
      more = false;
    } catch (...) {
      if (records == 0) throw;
      split.failure = std::current_exception();
      break;
    }
    split.reader->encode_position(out);
  }
  Encoder list = done.add("positions");
  list.list(static_cast<size_t>(records));
  list.raw(positions);
}

void BasicAckedSpout::describe_kind(detail::Answer& done) const { done.set("kind", "acked-spout"); }

bool BasicAckedSpout::handle_request(const detail::Request& request, detail::Answer& done) {
  std::string_view op = request.op();
  if (op == "next") {
    take(done);
  } else if (op == "ack" || op == "fail") {
    conclude(request.get<int64_t>("id"), op == "fail");
  } else {
    return false;
  }
  return true;
}

void BasicAckedSpout::take(detail::Answer& done) {
  outbox_.open = true;
  named_ = false;
  ++tree_;
  try {
    Next next = attempt(outbox_, *this);
    add_pause(done, next);
    if (named_ && next.outcome == Next::Outcome::record) {
      done.set("id", tree_);
    } else {
      forget(tree_);
    }
  } catch (...) {
    forget(tree_);
    throw;
  }
}

int64_t BasicAckedSpout::name_tree() {
  if (!outbox_.open || named_) throw std::logic_error("track can only be called from next, and only once each time");
  named_ = true;
  return tree_;
}

}  // namespace egret
