#include "egret/state.h"

#include "text.h"

namespace egret::detail {

BasicState::BasicState(Bolt* owner, std::string name) : owner_(owner), name_(std::move(name)) {
  if (!owner->states_.emplace(name_, this).second) {
    throw std::invalid_argument("two states are named " + quote(name_) + "; give each a name of its own");
  }
}

void BasicState::require_all_groups() const {
  if (owner_->group_ == Bolt::all_groups) return;
  throw std::logic_error("the whole of state " + quote(name_) + " can only be visited in a tick or a flush");
}

void BasicState::refuse_key() const {
  throw std::logic_error("a key of state " + quote(name_) + " can only be reached for a tuple of an input that is " +
                         "grouped by fields; in a tick or a flush, use for_each or erase_if");
}

}  // namespace egret::detail
