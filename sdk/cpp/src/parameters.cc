#include "egret/parameters.h"

#include <algorithm>

#include "text.h"

namespace egret {

void Parameters::refuse_unknown() const {
  for (const auto& [name, value] : values_) {
    if (std::find(asked_.begin(), asked_.end(), name) == asked_.end()) {
      throw std::invalid_argument("unknown parameter " + detail::quote(name) + "; the class takes " +
                                  detail::join(asked_));
    }
  }
}

}  // namespace egret
