#pragma once

#include <array>
#include <chrono>
#include <string>
#include <thread>

#include "egret/egret.h"

// Locate finds the region of each order's customer.
class Locate : public egret::Bolt {
  egret::Stream sales{this, {"region", "cents"}};

  void execute(const egret::Tuple& order) override {
    auto [customer, cents] = order.as<std::optional<int64_t>, std::optional<int64_t>>();
    if (!customer || !cents) throw egret::Reject("an order needs a customer and cents");
    sales.emit(region_of(*customer), *cents);
  }

  // This stands in for a call to a service, and takes as long as one.
  static std::string_view region_of(int64_t customer) {
    constexpr std::array<std::string_view, 4> regions{"north", "east", "south", "west"};
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    return regions[static_cast<size_t>(customer & 3)];
  }
};

// Total keeps each region's sales so far. Egret checkpoints them, and moves them when the bolt is resized.
class Total : public egret::Bolt {
  egret::Stream totals{this, {"region", "cents"}};
  egret::State<std::string, int64_t> sums{this, "sums"};

  void execute(const egret::Tuple& sale) override {
    auto [region, cents] = sale.as<std::string_view, int64_t>();
    totals.emit(region, sums[region] += cents);
  }
};
