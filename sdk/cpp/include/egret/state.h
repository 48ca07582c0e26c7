#pragma once

#include <unordered_map>

#include "egret/bolt.h"

namespace egret {

namespace detail {

// BasicState is a State as its bolt sees it.
class BasicState {
 public:
  BasicState(const BasicState&) = delete;
  BasicState& operator=(const BasicState&) = delete;

  virtual size_t size() const = 0;

 protected:
  BasicState(Bolt* owner, std::string name);
  ~BasicState() = default;

  size_t group() const {
    if (owner_->group_ < 0) refuse_key();
    return static_cast<size_t>(owner_->group_);
  }

  bool tentative() const { return owner_->tentative_; }
  void require_all_groups() const;

 private:
  friend class egret::Bolt;

  virtual bool has(size_t group) const = 0;
  virtual void save(size_t group, Encoder& out) const = 0;
  virtual void load(size_t group, Decoder& in) = 0;
  virtual void drop(size_t group) = 0;
  // Keeps or undoes what a tentative tuple has changed.
  virtual void conclude(bool keep) = 0;

  [[noreturn]] void refuse_key() const;

  const Bolt* owner_;
  std::string name_;
};

}  // namespace detail

// A State is a map that is checkpointed, and moves with its keys when its bolt is resized. It is a member of the bolt,
// and its name finds it again in a checkpoint: `egret::State<std::string, int64_t> seen{this, "seen"};`
//
// An entry belongs to the key group of the tuple that made it, and only that group's tuples see it. So Key must
// include the fields that the input is grouped by.
template <class Key, class T, class Hash = std::hash<Key>>
class State final : public detail::BasicState {
  static_assert(!std::is_same_v<Key, std::string_view> && !std::is_same_v<T, std::string_view>,
                "a view does not outlast its tuple; keep a std::string");

  using Entries = std::unordered_map<Key, T, Hash>;
  using KeyView = std::conditional_t<std::is_same_v<Key, std::string>, std::string_view, const Key&>;

 public:
  State(Bolt* owner, std::string name) : BasicState(owner, std::move(name)) {}

  // These three are for execute. Do not keep a reference or a pointer after it returns.

  T& operator[](KeyView key) { return reach(key)[key_]; }

  T* find(KeyView key) {
    Entries& entries = reach(key);
    auto entry = entries.find(key_);
    return entry == entries.end() ? nullptr : &entry->second;
  }

  void erase(KeyView key) { reach(key).erase(key_); }

  // These two are for ticks and flushes, and call f(const Key&, T&) for each of the instance's entries.

  template <class F>
  void for_each(F f) {
    erase_if([&](const Key& key, T& value) {
      f(key, value);
      return false;
    });
  }

  template <class F>
  void erase_if(F f) {
    require_all_groups();
    for (Entries& entries : groups_) {
      for (auto entry = entries.begin(); entry != entries.end();) {
        entry = f(entry->first, entry->second) ? entries.erase(entry) : std::next(entry);
      }
    }
  }

  size_t size() const override {
    size_t keys = 0;
    for (const Entries& entries : groups_) keys += entries.size();
    return keys;
  }

 private:
  Entries& at(size_t group) {
    if (group >= groups_.size()) groups_.resize(group + 1);
    return groups_[group];
  }

  // Sets key_, and gives the entries among which it belongs.
  Entries& reach(KeyView key) {
    Entries& entries = at(group());
    key_ = key;
    if (tentative() && before_.count(key_) == 0) {
      auto entry = entries.find(key_);
      before_.emplace(key_, entry == entries.end() ? std::optional<T>() : std::optional<T>(entry->second));
    }
    return entries;
  }

  void conclude(bool keep) override {
    if (!keep) {
      for (auto& [key, value] : before_) {
        if (value) {
          at(group()).insert_or_assign(key, std::move(*value));
        } else {
          at(group()).erase(key);
        }
      }
    }
    before_.clear();
  }

  bool has(size_t group) const override { return group < groups_.size() && !groups_[group].empty(); }
  void save(size_t group, Encoder& out) const override { out.put(groups_[group]); }
  void load(size_t group, Decoder& in) override { at(group) = in.get<Entries>(); }
  void drop(size_t group) override { at(group) = Entries(); }

  std::vector<Entries> groups_;
  Key key_{};                                               // reused, so that looking a string up allocates nothing
  std::unordered_map<Key, std::optional<T>, Hash> before_;  // what a tentative tuple has reached, as it was
};

}  // namespace egret
