// Helps to word errors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace egret::detail {

inline std::string quote(std::string_view name) { return '"' + std::string(name) + '"'; }

inline std::string join(const std::vector<std::string>& names) {
  std::string text;
  for (const auto& name : names) text += (text.empty() ? "" : ", ") + quote(name);
  return text.empty() ? "none" : text;
}

}  // namespace egret::detail
