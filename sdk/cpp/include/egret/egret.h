// Spouts and bolts in C++. A program names its classes and hands itself over to its container:
//
//   class Count : public egret::Bolt {
//     egret::Stream counts{this, {"word", "n"}};
//     egret::State<std::string, int64_t> seen{this, "seen"};
//
//     void execute(const egret::Tuple& tuple) override {
//       auto word = tuple.get<std::string_view>("word");
//       counts.emit(word, ++seen[word]);
//     }
//   };
//
//   int main() { return egret::serve({egret::component<Count>("count")}); }
//
// Each instance is a process of its own, and the library calls it from one thread.
#pragma once

#include "egret/bolt.h"
#include "egret/metrics.h"
#include "egret/serve.h"
#include "egret/spout.h"
#include "egret/state.h"
