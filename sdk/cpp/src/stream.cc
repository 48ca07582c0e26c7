#include "egret/stream.h"

#include <algorithm>

#include "egret/component.h"
#include "text.h"

namespace egret {
namespace {

// Small enough to stay in the cache, and for the container to route one batch while the next is filled.
constexpr size_t batch_bytes = 64 << 10;

void add_column(detail::Answer& emit, std::string_view key, const std::vector<int32_t>& column) {
  if (column.empty()) return;
  emit.add(key).bytes({reinterpret_cast<const char*>(column.data()), column.size() * sizeof(int32_t)});
}

}  // namespace

Route Route::to(int instance) && {
  if (instance < 0 || instance >= stream_->instances()) {
    throw std::out_of_range("stream " + detail::quote(stream_->name_) + " has no receiver " + std::to_string(instance) +
                            "; its bolt has " + std::to_string(stream_->instances()) + " instances");
  }
  target_ = instance;
  return std::move(*this);
}

Route Route::anchored(std::vector<Anchor> anchors) && {
  anchors.erase(std::remove(anchors.begin(), anchors.end(), Anchor{}), anchors.end());
  anchors_ = std::move(anchors);
  return std::move(*this);
}

void Route::emit_row(const std::vector<Value>& values) const {
  stream_->append(*this, values.size(), [&](Encoder& out) {
    for (const auto& value : values) out.put(value);
  });
}

Stream::Stream(Component* owner, std::string name, std::vector<std::string> fields)
    : outbox_(owner->outbox_), position_(outbox_.streams.size()), name_(std::move(name)), fields_(std::move(fields)) {
  if (outbox_.channel != nullptr) {
    throw std::logic_error("stream " + detail::quote(name_) + " is declared too late; make it a member");
  }
  outbox_.streams.push_back(this);
}

void Stream::begin(const Route& route, size_t values) {
  if (!outbox_.open) {
    throw std::logic_error("stream " + detail::quote(name_) + " can only emit in execute, next, a tick or a flush");
  }
  if (values != fields_.size()) {
    throw std::invalid_argument("stream " + detail::quote(name_) + " got " + std::to_string(values) +
                                " values; emit one for each of its fields: " + detail::join(fields_));
  }
  const auto& anchors = route.anchors_ ? *route.anchors_ : outbox_.anchors;
  if (anchors != anchors_ || (count_ > 0 && route.target_.has_value() == targets_.empty())) {
    send();
    anchors_ = anchors;
  }
}

void Stream::end(const Route& route) {
  ++count_;
  if (outbox_.traced) causes_.push_back(outbox_.cause);
  if (route.target_) targets_.push_back(*route.target_);
  if (outbox_.eager && tuples_.size() >= batch_bytes) send();
}

void Stream::send() {
  if (count_ == 0 || outbox_.channel == nullptr) return;
  detail::Answer emit("emit");
  emit.set("stream", position_).set("n", count_).add("tuples").bytes(tuples_);
  add_column(emit, "causes", causes_);
  add_column(emit, "targets", targets_);
  if (!anchors_.empty()) {
    Encoder out = emit.add("anchors");
    out.list(anchors_.size());
    for (Anchor anchor : anchors_) out.put(anchor.id);
  }
  truncate(0, 0);
  outbox_.channel->send(emit);
}

void Stream::truncate(size_t count, size_t bytes) {
  count_ = marked_count_ = count;
  tuples_.resize(marked_bytes_ = bytes);
  causes_.resize(std::min(causes_.size(), count));
  targets_.resize(std::min(targets_.size(), count));
}

namespace detail {

void Outbox::reset() {
  open = eager = traced = false;
  cause = 0;
  anchors.clear();
}

bool Outbox::full() const {
  return std::any_of(streams.begin(), streams.end(), [](const Stream* s) { return s->tuples_.size() >= batch_bytes; });
}

void Outbox::send() {
  for (Stream* stream : streams) stream->send();
}

void Outbox::mark() {
  for (Stream* stream : streams) {
    stream->marked_count_ = stream->count_;
    stream->marked_bytes_ = stream->tuples_.size();
  }
}

bool Outbox::moved() const {
  return std::any_of(streams.begin(), streams.end(), [](const Stream* s) { return s->count_ > s->marked_count_; });
}

void Outbox::rewind() {
  for (Stream* stream : streams) stream->truncate(stream->marked_count_, stream->marked_bytes_);
}

}  // namespace detail
}  // namespace egret
