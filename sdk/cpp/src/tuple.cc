#include "egret/tuple.h"

#include "text.h"

namespace egret {
namespace {

std::string source_of(const Input& input) { return "stream " + detail::quote(input.stream) + " of " + input.component; }

}  // namespace

std::vector<Value> Tuple::values() const {
  std::vector<Value> copies;
  for (size_t field = 0; field < size(); ++field) copies.push_back(get<Value>(field));
  return copies;
}

size_t Tuple::position(std::string_view field) const {
  for (size_t i = 0; i < size(); ++i) {
    if (input_.fields[i] == field) return i;
  }
  missing(detail::quote(field));
}

void Tuple::missing(const std::string& field) const {
  throw std::out_of_range(source_of(input_) + " has no field " + field + "; it has " + detail::join(input_.fields));
}

void Tuple::mistyped(size_t field, const DecodeError& error) const {
  throw DecodeError("field " + detail::quote(input_.fields[field]) + " of " + source_of(input_) + ": " + error.what());
}

}  // namespace egret
