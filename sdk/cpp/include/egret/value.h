#pragma once

#include "egret/codec.h"

namespace egret {

// A Value holds a value of any kind, for code that passes it on or finds its type out as it runs. Two are equal if
// their bytes are.
class Value {
 public:
  Value() : Value(nullptr) {}

  template <class T>
  explicit Value(const T& value) {
    Encoder(encoded_).put(value);
  }

  Kind kind() const { return Decoder(encoded_).peek(); }

  // Throws DecodeError if the value is no T.
  template <class T>
  T as() const {
    return Decoder(encoded_).get<T>();
  }

  bool operator==(const Value& other) const { return encoded_ == other.encoded_; }
  bool operator!=(const Value& other) const { return encoded_ != other.encoded_; }
  // The order is only good for keeping values in a std::map.
  bool operator<(const Value& other) const { return encoded_ < other.encoded_; }

 private:
  friend struct Codec<Value>;
  friend struct std::hash<Value>;

  std::string encoded_;
};

template <>
struct Codec<Value> {
  static void encode(Encoder& out, const Value& value) { out.raw(value.encoded_); }

  static Value decode(Decoder& in) {
    Value value;
    value.encoded_ = in.skip();
    return value;
  }
};

}  // namespace egret

template <>
struct std::hash<egret::Value> {
  size_t operator()(const egret::Value& value) const { return std::hash<std::string>()(value.encoded_); }
};
