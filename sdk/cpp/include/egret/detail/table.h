#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace egret::detail {

// A string key is looked up by a view, so that only a new key is copied.
template <class Key>
using KeyView = std::conditional_t<std::is_same_v<Key, std::string>, std::string_view, Key>;

// A Table is a hash map with its entries side by side, and an index with linear probing. The cost of state is cache
// misses, and std::unordered_map has several to a look-up.
template <class Key, class T, class Hash>
class Table {
 public:
  using View = KeyView<Key>;
  using Entry = std::pair<Key, T>;

  size_t size() const { return entries_.size(); }
  const std::vector<Entry>& entries() const { return entries_; }

  T* find(const View& key) {
    if (slots_.empty()) return nullptr;
    Slot slot = slots_[locate(key, hash_of(key))];
    return slot.entry == vacant ? nullptr : &entries_[slot.entry].second;
  }

  T& operator[](const View& key) {
    if (4 * (size() + 1) > 3 * slots_.size()) grow();
    uint32_t hash = hash_of(key);
    Slot& slot = slots_[locate(key, hash)];
    if (slot.entry == vacant) {
      entries_.emplace_back(Key(key), T());
      slot = {hash, static_cast<uint32_t>(size() - 1)};
    }
    return entries_[slot.entry].second;
  }

  void erase(const View& key) {
    if (slots_.empty()) return;
    size_t at = locate(key, hash_of(key));
    uint32_t entry = slots_[at].entry;
    if (entry == vacant) return;
    vacate(at);
    if (Entry& last = entries_.back(); &last != &entries_[entry]) {
      slots_[locate(last.first, hash_of(last.first))].entry = entry;
      entries_[entry] = std::move(last);
    }
    entries_.pop_back();
  }

  template <class F>
  void erase_if(F& f) {
    // Backwards, as erasing moves the last entry into the gap.
    for (size_t i = size(); i-- > 0;) {
      if (f(std::as_const(entries_[i].first), entries_[i].second)) erase(entries_[i].first);
    }
  }

 private:
  static constexpr uint32_t vacant = UINT32_MAX;

  struct Slot {
    uint32_t hash = 0;
    uint32_t entry = vacant;
  };

  // The standard hash of an integer is the integer, so it is mixed.
  static uint32_t hash_of(const View& key) {
    return static_cast<uint32_t>(uint64_t{Hash()(key)} * 0x9e3779b97f4a7c15 >> 32);
  }

  size_t wrap(size_t at) const { return at & (slots_.size() - 1); }

  // Gives the key's slot, or the vacant one that it would take.
  size_t locate(const View& key, uint32_t hash) const {
    for (size_t at = wrap(hash);; at = wrap(at + 1)) {
      Slot slot = slots_[at];
      if (slot.entry == vacant || (slot.hash == hash && entries_[slot.entry].first == key)) return at;
    }
  }

  // Closes the gap with the slots after it, so that none is cut off from where its search begins.
  void vacate(size_t gap) {
    for (size_t at = wrap(gap + 1); slots_[at].entry != vacant; at = wrap(at + 1)) {
      if (wrap(at - slots_[at].hash) >= wrap(at - gap)) slots_[std::exchange(gap, at)] = slots_[at];
    }
    slots_[gap] = {};
  }

  void grow() {
    for (Slot slot : std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 8 : 2 * slots_.size()))) {
      if (slot.entry == vacant) continue;
      size_t at = wrap(slot.hash);
      while (slots_[at].entry != vacant) at = wrap(at + 1);
      slots_[at] = slot;
    }
  }

  std::vector<Entry> entries_;
  std::vector<Slot> slots_;  // a power of two, and at most three quarters are taken
};

}  // namespace egret::detail
