#pragma once

#include "egret/bolt.h"
#include "egret/detail/table.h"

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
template <class Key, class T, class Hash = std::hash<detail::KeyView<Key>>>
class State final : public detail::BasicState {
  static_assert(!std::is_same_v<Key, std::string_view> && !std::is_same_v<T, std::string_view>,
                "a view does not outlast its tuple; keep a std::string");

  using Table = detail::Table<Key, T, Hash>;
  using View = detail::KeyView<Key>;

 public:
  State(Bolt* owner, std::string name) : BasicState(owner, std::move(name)) {}

  // These three are for execute. A reference or a pointer lasts until that returns, or adds or erases another key.
  T& operator[](const View& key) { return reach(key)[key]; }
  T* find(const View& key) { return reach(key).find(key); }
  void erase(const View& key) { reach(key).erase(key); }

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
    for (Table& table : groups_) table.erase_if(f);
  }

  size_t size() const override {
    size_t keys = 0;
    for (const Table& table : groups_) keys += table.size();
    return keys;
  }

 private:
  Table& at(size_t group) {
    if (group >= groups_.size()) groups_.resize(group + 1);
    return groups_[group];
  }

  // Gives the table in which a key is about to change.
  Table& reach(const View& key) {
    Table& table = at(group());
    if (tentative() && before_.find(key) == nullptr) {
      auto& before = before_[key];
      if (const T* value = table.find(key)) before.emplace(*value);
    }
    return table;
  }

  void conclude(bool keep) override {
    auto put_back = [&](const Key& key, std::optional<T>& value) {
      if (!keep && value) at(group())[key] = std::move(*value);
      if (!keep && !value) at(group()).erase(key);
      return true;
    };
    before_.erase_if(put_back);
  }

  bool has(size_t group) const override { return group < groups_.size() && groups_[group].size() > 0; }

  void save(size_t group, Encoder& out) const override {
    out.map(groups_[group].size());
    for (const auto& [key, value] : groups_[group].entries()) {
      out.put(key);
      out.put(value);
    }
  }

  void load(size_t group, Decoder& in) override {
    for (size_t n = in.map(); n > 0; --n) {
      T& value = at(group)[in.get<View>()];
      value = in.get<T>();
    }
  }

  void drop(size_t group) override { at(group) = Table(); }

  std::vector<Table> groups_;
  detail::Table<Key, std::optional<T>, Hash> before_;  // what a tentative tuple has reached, as it was
};

}  // namespace egret
