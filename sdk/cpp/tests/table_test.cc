#include <egret/detail/table.h>

#include <map>

#include "check.h"

namespace {

// With so few hashes, keys collide, and their runs wrap around the end of the index.
struct PoorHash {
  size_t operator()(int key) const { return static_cast<size_t>(key % 13); }
};

}  // namespace

TEST(a_table_agrees_with_a_standard_map) {
  egret::detail::Table<int, int, PoorHash> table;
  std::map<int, int> model;
  uint32_t random = 1;
  for (int step = 0; step < 20'000; ++step) {
    random = random * 1'664'525 + 1'013'904'223;
    int key = static_cast<int>(random >> 8) % (3 + step / 200);
    if (random >> 30 > 0) {
      CHECK((table[key] += step) == (model[key] += step));
    } else {
      table.erase(key);
      model.erase(key);
      CHECK(table.find(key) == nullptr);
    }
    if (step % 500 == 0) {
      auto is_odd = [](int, int value) { return value % 2 == 1; };
      table.erase_if(is_odd);
      for (auto entry = model.begin(); entry != model.end();)
        entry = entry->second % 2 ? model.erase(entry) : std::next(entry);
    }
    CHECK(table.size() == model.size());
  }
  CHECK(std::map(table.entries().begin(), table.entries().end()) == model);
}
