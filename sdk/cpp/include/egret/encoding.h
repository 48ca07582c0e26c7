// The bytes of values, which are the same in every language.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace egret {

// The numbers are the tags of the process protocol.
enum class Kind : uint8_t { null, boolean, integer, large_integer, floating, string, bytes, time, duration, list, map };

// A value is not of the type that was asked for, or its bytes are damaged.
struct DecodeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Codec<T> has `static void encode(Encoder&, const T&)`, which writes one value, and `static T decode(Decoder&)`.
// codec.h has those of the standard types. Specialize it for others.
template <class T, class = void>
struct Codec;

// An Encoder appends values to a buffer.
class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  template <class T>
  void put(const T& value) {
    Codec<T>::encode(*this, value);
  }

  // These begin a value that goes on with so many items, or keys each followed by its value.
  void list(size_t items) { tag(Kind::list).varint(items + 1); }
  void map(size_t entries) { tag(Kind::map).varint(entries + 1); }

  template <class T>
  Encoder& entry(std::string_view key, const T& value) {
    tag(Kind::string).varint(key.size()).raw(key).put(value);
    return *this;
  }

  void bytes(std::string_view data) { tag(Kind::bytes).varint(data.size() + 1).raw(data); }

  Encoder& tag(Kind kind) {
    out_ += static_cast<char>(kind);
    return *this;
  }

  Encoder& varint(uint64_t n) {
    for (; n >= 0x80; n >>= 7) out_ += static_cast<char>(n | 0x80);
    out_ += static_cast<char>(n);
    return *this;
  }

  Encoder& zigzag(int64_t n) { return varint(static_cast<uint64_t>(n) << 1 ^ (n < 0 ? ~uint64_t{0} : 0)); }

  Encoder& raw(std::string_view data) {
    out_ += data;
    return *this;
  }

 private:
  std::string& out_;
};

// A Decoder takes values from the front of a buffer, which must outlive any view that it gives.
class Decoder {
 public:
  explicit Decoder(std::string_view in) : rest_(in) {}

  template <class T>
  T get() {
    return Codec<T>::decode(*this);
  }

  bool done() const { return rest_.empty(); }

  Kind peek() const {
    if (done()) cut_short();
    return static_cast<Kind>(rest_.front());
  }

  // Passes over a value, and gives its bytes.
  std::string_view skip();

  // These begin a value, and give its number of items or entries.
  size_t list() { return expect(Kind::list).count(); }
  size_t map() { return expect(Kind::map).count(); }

  // Takes the next tag if it is of that kind.
  bool accept(Kind kind) {
    if (peek() != kind) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Decoder& expect(Kind kind) {
    if (!accept(kind)) mismatch(kind);
    return *this;
  }

  uint64_t varint() {
    uint64_t n = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      auto byte = static_cast<uint8_t>(raw(1).front());
      n |= uint64_t{byte & 0x7fu} << shift;
      if (byte < 0x80) return n;
    }
    throw DecodeError("a number has more than 64 bits");
  }

  int64_t zigzag() {
    uint64_t n = varint();
    return static_cast<int64_t>(n >> 1 ^ (0 - (n & 1)));
  }

  // Never gives more than there are bytes left, so it is safe to reserve that many.
  size_t count() {
    uint64_t n = varint();
    if (n > 0 && --n > rest_.size()) cut_short();
    return n;
  }

  std::string_view raw(size_t size) {
    if (size > rest_.size()) cut_short();
    std::string_view data(rest_.data(), size);
    rest_.remove_prefix(size);
    return data;
  }

 private:
  void skip(int depth);
  [[noreturn]] static void cut_short();
  [[noreturn]] void mismatch(Kind wanted) const;

  std::string_view rest_;
};

}  // namespace egret
