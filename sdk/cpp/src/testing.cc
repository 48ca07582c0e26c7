#include "egret/testing.h"

#include "text.h"

namespace egret::testing {

Rig::Rig(Bolt& bolt, std::vector<std::string> fields, Context context)
    : bolt_(bolt), input_{"the rig", "default", std::move(fields)} {
  context.inputs = {input_};
  bolt_.context_ = std::move(context);
  for (Stream* stream : bolt_.outbox_.streams) stream->instances_ = 1;
  bolt_.open();
}

void Rig::tick() { bolt_.between_tuples(bolt_.tick_); }

void Rig::flush() { bolt_.between_tuples(bolt_.flush_); }

void Rig::pass(Rig& next, std::string_view stream) {
  Stream& from = find(stream);
  if (from.fields_.size() != next.tuple_.size()) {
    throw std::invalid_argument("stream " + detail::quote(stream) + " has the fields " + detail::join(from.fields_) +
                                ", and the next rig takes " + detail::join(next.input_.fields));
  }
  next.execute(from.tuples_, from.count_);
  from.truncate(0, 0);
}

Stream& Rig::find(std::string_view name) const {
  for (Stream* stream : bolt_.outbox_.streams) {
    if (stream->name_ == name) return *stream;
  }
  throw std::invalid_argument("the bolt has no stream " + detail::quote(name));
}

void Rig::execute(std::string_view tuples, size_t count) {
  bolt_.outbox_.open = true;
  bolt_.group_ = 0;
  for (Decoder batch(tuples); count > 0; --count) {
    tuple_.read(batch);
    bolt_.execute(tuple_);
  }
}

}  // namespace egret::testing
