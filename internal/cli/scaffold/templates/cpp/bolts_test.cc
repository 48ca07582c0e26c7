#include "bolts.h"

#include <iostream>

#include "egret/testing.h"

int main() {
  Locate locate;
  Total total;
  egret::testing::Rig orders(locate, {"customer", "cents"}), sales(total, {"region", "cents"});

  orders.feed(4, 250);
  orders.feed(1, 999);
  orders.feed(8, 100);
  orders.pass(sales);

  std::vector<std::tuple<std::string, int64_t>> want{{"north", 250}, {"east", 999}, {"north", 350}};
  auto got = sales.take<std::string, int64_t>();
  if (got == want) return 0;
  std::cerr << "each region is not summed by itself; the totals are:\n";
  for (const auto& [region, cents] : got) std::cerr << region << ' ' << cents << '\n';
  return 1;
}
