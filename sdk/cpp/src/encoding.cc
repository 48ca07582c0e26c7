#include "egret/codec.h"

namespace egret {
namespace {

// The protocol's limit of 100, and room for the message or the shard around such a value.
constexpr int max_depth = 110;

std::string name_of(Kind kind) {
  static constexpr const char* names[] = {"null",  "a bool", "an integer", "an integer", "a float", "a string",
                                          "bytes", "a time", "a duration", "a list",     "a map"};
  auto tag = static_cast<size_t>(kind);
  return tag < std::size(names) ? names[tag] : "the unknown tag " + std::to_string(tag);
}

}  // namespace

std::string_view Decoder::skip() {
  std::string_view before = rest_;
  skip(0);
  return {before.data(), before.size() - rest_.size()};
}

void Decoder::skip(int depth) {
  if (depth > max_depth) throw DecodeError("values nest too deep");
  switch (auto kind = static_cast<Kind>(raw(1).front())) {
    case Kind::null:
      break;
    case Kind::boolean:
    case Kind::integer:
    case Kind::large_integer:
    case Kind::duration:
      varint();
      break;
    case Kind::floating:
      raw(sizeof(double));
      break;
    case Kind::string:
      raw(varint());
      break;
    case Kind::bytes:
      raw(count());
      break;
    case Kind::time:
      for (int part = 0; part < 3; ++part) varint();
      break;
    case Kind::list:
    case Kind::map:
      for (size_t n = count() * (kind == Kind::map ? 2 : 1); n > 0; --n) skip(depth + 1);
      break;
    default:
      throw DecodeError("a value has " + name_of(kind));
  }
}

void Decoder::cut_short() { throw DecodeError("a value is cut short"); }

void Decoder::mismatch(Kind wanted) const {
  throw DecodeError("expected " + name_of(wanted) + ", but found " + name_of(peek()));
}

void Codec<Clock::time_point>::encode(Encoder& out, Clock::time_point t) {
  auto seconds = std::chrono::floor<std::chrono::seconds>(t.time_since_epoch());
  std::chrono::nanoseconds rest = t.time_since_epoch() - seconds;
  out.put(Time{seconds.count(), static_cast<int32_t>(rest.count()), 0});
}

Clock::time_point Codec<Clock::time_point>::decode(Decoder& in) {
  constexpr auto limit = std::chrono::floor<std::chrono::seconds>(Clock::duration::max()).count();
  auto t = in.get<Time>();
  if (t.seconds <= -limit || t.seconds >= limit) {
    throw DecodeError("the time is beyond the range of the system's clock; read it as an egret::Time");
  }
  auto rest = std::chrono::duration_cast<Clock::duration>(std::chrono::nanoseconds(t.nanoseconds));
  return Clock::time_point(std::chrono::seconds(t.seconds) + rest);
}

}  // namespace egret
