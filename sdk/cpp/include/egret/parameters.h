#pragma once

#include <map>

#include "egret/value.h"

namespace egret {

// Parameters are what the topology gives a component's constructor. One that the constructor does not ask for is
// taken for a slip, and refused.
class Parameters {
 public:
  explicit Parameters(std::map<std::string, Value> values = {}) : values_(std::move(values)) {}

  template <class T>
  T get(const std::string& name) const {
    if (auto value = find<T>(name)) return *std::move(value);
    throw std::invalid_argument("the parameter \"" + name + "\" is missing");
  }

  template <class T>
  T get(const std::string& name, T otherwise) const {
    return find<T>(name).value_or(std::move(otherwise));
  }

  void refuse_unknown() const;

 private:
  template <class T>
  std::optional<T> find(const std::string& name) const {
    asked_.push_back(name);
    auto entry = values_.find(name);
    if (entry == values_.end()) return std::nullopt;
    try {
      return entry->second.as<std::optional<T>>();
    } catch (const DecodeError& error) {
      throw std::invalid_argument("the parameter \"" + name + "\": " + error.what());
    }
  }

  std::map<std::string, Value> values_;
  mutable std::vector<std::string> asked_;
};

}  // namespace egret
