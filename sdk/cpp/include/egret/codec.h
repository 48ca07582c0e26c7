// Which C++ types stand for which kinds of value, in tuples, state, positions and parameters.
#pragma once

#include <chrono>
#include <cstring>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "egret/encoding.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied to and from the protocol as they are");

namespace egret {

using Clock = std::chrono::system_clock;

// Bytes are not text. They can also be read as a std::string or a std::string_view.
struct Bytes {
  std::string data;
};

// A Time keeps its zone's offset, and any year. Where neither matters, use Clock::time_point.
struct Time {
  int64_t seconds = 0;  // since 1970 began in UTC
  int32_t nanoseconds = 0;
  int32_t offset = 0;  // seconds east of UTC
};

template <>
struct Codec<std::nullptr_t> {
  static void encode(Encoder& out, std::nullptr_t) { out.tag(Kind::null); }
  static std::nullptr_t decode(Decoder& in) {
    in.expect(Kind::null);
    return nullptr;
  }
};

template <>
struct Codec<bool> {
  static void encode(Encoder& out, bool value) { out.tag(Kind::boolean).varint(value); }
  static bool decode(Decoder& in) { return in.expect(Kind::boolean).varint() != 0; }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>>> {
  static void encode(Encoder& out, T n) {
    if (n > 0 && static_cast<uint64_t>(n) > INT64_MAX) {
      out.tag(Kind::large_integer).varint(static_cast<uint64_t>(n));
    } else {
      out.tag(Kind::integer).zigzag(static_cast<int64_t>(n));
    }
  }

  static T decode(Decoder& in) {
    return in.accept(Kind::large_integer) ? narrow(in.varint()) : narrow(in.expect(Kind::integer).zigzag());
  }

  template <class Wide>
  static T narrow(Wide wide) {
    auto n = static_cast<T>(wide);
    if (static_cast<Wide>(n) == wide && (n > 0) == (wide > 0)) return n;
    throw DecodeError(std::to_string(wide) + " is not from " + std::to_string(std::numeric_limits<T>::min()) + " to " +
                      std::to_string(std::numeric_limits<T>::max()));
  }
};

template <class T>
struct Codec<T, std::enable_if_t<std::is_enum_v<T>>> {
  static void encode(Encoder& out, T value) { out.put(static_cast<std::underlying_type_t<T>>(value)); }
  static T decode(Decoder& in) { return static_cast<T>(in.get<std::underlying_type_t<T>>()); }
};

// An integer can be read as a float.
template <class T>
struct Codec<T, std::enable_if_t<std::is_floating_point_v<T>>> {
  static void encode(Encoder& out, double x) { out.tag(Kind::floating).raw({reinterpret_cast<char*>(&x), sizeof x}); }

  static T decode(Decoder& in) {
    if (in.accept(Kind::integer)) return static_cast<T>(in.zigzag());
    if (in.accept(Kind::large_integer)) return static_cast<T>(in.varint());
    double x = 0;
    std::memcpy(&x, in.expect(Kind::floating).raw(sizeof x).data(), sizeof x);
    return static_cast<T>(x);
  }
};

// Strings, string views and literals.
template <class T>
struct Codec<T, std::enable_if_t<std::is_convertible_v<T, std::string_view> && !std::is_null_pointer_v<T>>> {
  static void encode(Encoder& out, std::string_view text) { out.tag(Kind::string).varint(text.size()).raw(text); }

  static auto decode(Decoder& in) {
    return T(in.raw(in.accept(Kind::bytes) ? in.count() : in.expect(Kind::string).varint()));
  }
};

template <>
struct Codec<Bytes> {
  static void encode(Encoder& out, const Bytes& bytes) { out.bytes(bytes.data); }
  static Bytes decode(Decoder& in) { return {in.get<std::string>()}; }
};

template <>
struct Codec<Time> {
  static void encode(Encoder& out, Time t) {
    out.tag(Kind::time).zigzag(t.seconds).varint(static_cast<uint64_t>(t.nanoseconds)).zigzag(t.offset);
  }

  static Time decode(Decoder& in) {
    return {in.expect(Kind::time).zigzag(), static_cast<int32_t>(in.varint()), static_cast<int32_t>(in.zigzag())};
  }
};

template <>
struct Codec<Clock::time_point> {
  static void encode(Encoder& out, Clock::time_point t);
  static Clock::time_point decode(Decoder& in);
};

template <class Rep, class Period>
struct Codec<std::chrono::duration<Rep, Period>> {
  using Duration = std::chrono::duration<Rep, Period>;

  static void encode(Encoder& out, Duration d) {
    out.tag(Kind::duration).zigzag(std::chrono::duration_cast<std::chrono::nanoseconds>(d).count());
  }

  static Duration decode(Decoder& in) {
    return std::chrono::duration_cast<Duration>(std::chrono::nanoseconds(in.expect(Kind::duration).zigzag()));
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static void encode(Encoder& out, const std::optional<T>& value) { value ? out.put(*value) : out.put(nullptr); }

  static std::optional<T> decode(Decoder& in) {
    if (in.accept(Kind::null)) return std::nullopt;
    return in.get<T>();
  }
};

namespace detail {

template <class T, class = void>
inline constexpr bool is_map = false;
template <class T>
inline constexpr bool is_map<T, std::void_t<typename T::mapped_type>> = true;

template <class T, class = void>
inline constexpr bool is_container = false;
template <class T>
inline constexpr bool is_container<T, std::void_t<typename T::allocator_type>> =
    !std::is_convertible_v<T, std::string_view>;

template <class Items>
void encode_items(Encoder& out, const Items& items) {
  out.list(std::tuple_size_v<Items>);
  std::apply([&](const auto&... item) { (out.put(item), ...); }, items);
}

template <class Items>
void decode_items(Decoder& in, Items&& items) {
  constexpr size_t wanted = std::tuple_size_v<std::decay_t<Items>>;
  if (size_t found = in.list(); found != wanted) {
    throw DecodeError("expected a list of " + std::to_string(wanted) + ", but found one of " + std::to_string(found));
  }
  std::apply([&](auto&... item) { ((item = in.get<std::decay_t<decltype(item)>>()), ...); }, items);
}

}  // namespace detail

// Vectors, deques, lists and sets are lists.
template <class T>
struct Codec<T, std::enable_if_t<detail::is_container<T> && !detail::is_map<T>>> {
  static void encode(Encoder& out, const T& items) {
    out.list(items.size());
    for (const auto& item : items) out.put<typename T::value_type>(item);
  }

  static T decode(Decoder& in) {
    T items;
    for (size_t n = in.list(); n > 0; --n) items.insert(items.end(), in.get<typename T::value_type>());
    return items;
  }
};

template <class T>
struct Codec<T, std::enable_if_t<detail::is_map<T>>> {
  static void encode(Encoder& out, const T& entries) {
    out.map(entries.size());
    for (const auto& [key, value] : entries) {
      out.put(key);
      out.put(value);
    }
  }

  static T decode(Decoder& in) {
    T entries;
    for (size_t n = in.map(); n > 0; --n) {
      auto key = in.get<typename T::key_type>();
      entries.emplace(std::move(key), in.get<typename T::mapped_type>());
    }
    return entries;
  }
};

// Pairs, tuples and arrays are lists of a fixed length.
template <class T>
struct Codec<T, std::void_t<decltype(std::tuple_size<T>::value)>> {
  static void encode(Encoder& out, const T& items) { detail::encode_items(out, items); }

  static T decode(Decoder& in) {
    T items{};
    detail::decode_items(in, items);
    return items;
  }
};

// So is a struct that has `auto fields() { return std::tie(a, b); }`.
template <class T>
struct Codec<T, std::void_t<decltype(std::declval<T&>().fields())>> {
  static void encode(Encoder& out, const T& value) { detail::encode_items(out, const_cast<T&>(value).fields()); }

  static T decode(Decoder& in) {
    T value{};
    detail::decode_items(in, value.fields());
    return value;
  }
};

}  // namespace egret
