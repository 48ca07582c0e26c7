#pragma once

#include "egret/value.h"

namespace egret {

// An Input is a stream that a bolt subscribes to.
struct Input {
  std::string component;
  std::string stream;
  std::vector<std::string> fields;
};

// A Tuple is a view of one tuple of a batch. It, and any std::string_view from it, lasts until execute returns.
class Tuple {
 public:
  explicit Tuple(const Input& input) : input_(input), values_(input.fields.size()) {}
  Tuple(const Tuple&) = delete;
  Tuple& operator=(const Tuple&) = delete;

  const Input& input() const { return input_; }
  size_t size() const { return values_.size(); }

  // These throw, naming the field, if there is none such or it is no T.
  template <class T>
  T get(size_t field) const {
    if (field >= size()) missing(std::to_string(field));
    try {
      return Decoder(values_[field]).get<T>();
    } catch (const DecodeError& error) {
      mistyped(field, error);
    }
  }

  template <class T>
  T get(std::string_view field) const {
    return get<T>(position(field));
  }

  // Gives the first fields at once: `auto [word, n] = tuple.as<std::string_view, int64_t>();`
  template <class... T>
  std::tuple<T...> as() const {
    return get_each<T...>(std::index_sequence_for<T...>());
  }

  // Copies the fields, to keep them or to pass them to Stream::emit_row.
  std::vector<Value> values() const;

  // Moves on to the next tuple of a batch.
  void read(Decoder& batch) {
    for (auto& value : values_) value = batch.skip();
  }

 private:
  template <class... T, size_t... field>
  std::tuple<T...> get_each(std::index_sequence<field...>) const {
    return {get<T>(field)...};
  }

  size_t position(std::string_view field) const;
  [[noreturn]] void missing(const std::string& field) const;
  [[noreturn]] void mistyped(size_t field, const DecodeError& error) const;

  const Input& input_;
  std::vector<std::string_view> values_;
};

}  // namespace egret
