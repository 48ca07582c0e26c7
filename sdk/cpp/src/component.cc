#include "egret/component.h"

#include <cstdio>

#include "egret/metrics.h"
#include "text.h"

namespace egret {

void detail::write_log(const std::string& line) { std::fwrite(line.data(), 1, line.size(), stderr); }

std::string Component::config(std::string_view key) const {
  auto entry = context_.config.find(key);
  return entry == context_.config.end() ? "" : entry->second;
}

void Component::introduce(detail::Answer& done) const {
  describe_kind(done);
  Encoder out = done.set("layout", "rows").add("streams");
  out.list(outbox_.streams.size());
  for (const Stream* stream : outbox_.streams) {
    out.map(2);
    out.entry("name", stream->name_).entry("fields", stream->fields_);
  }
}

void Component::respond(const detail::Request& request, detail::Answer& done) {
  if (handle_request(request, done)) return;
  std::string_view op = request.op();
  if (op == "open") {
    context_.topology = request.get<std::string>("topology");
    context_.component = request.get<std::string>("component");
    context_.index = request.get<int>("index");
    for (const auto& input : request.get<std::vector<detail::Request>>("inputs")) {
      context_.inputs.push_back({input.get<std::string>("component"), input.get<std::string>("stream"),
                                 input.get<std::vector<std::string>>("fields")});
    }
    take_context(request);
    open();
    opened_ = true;
  } else if (op == "context") {
    take_context(request);
    if (opened_) context_changed();
  } else if (op == "metrics") {
    Encoder out = done.set("keys", count_keys()).add("metrics");
    out.list(metrics_.size());
    for (const detail::Metric* metric : metrics_) metric->encode(out);
  } else if (op == "close") {
    drop_readers();
    if (std::exchange(opened_, false)) close();
  } else {
    throw std::invalid_argument("this kind of component takes no request " + detail::quote(op));
  }
}

void Component::take_context(const detail::Request& request) {
  context_.parallelism = request.get<int>("parallelism");
  context_.paused = request.get<bool>("paused");
  context_.activated = request.get<std::optional<Clock::time_point>>("activated");
  context_.config = request.get<decltype(context_.config)>("config");
  auto instances = request.get<std::vector<int>>("instances");
  instances.resize(outbox_.streams.size());
  for (Stream* stream : outbox_.streams) stream->instances_ = instances[stream->position_];
}

}  // namespace egret
