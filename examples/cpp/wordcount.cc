// Counts words. topology.yaml wires these classes to files, and generated.yaml to each other.
#include "bolts.h"
#include "sentences.h"

int main() {
  return egret::serve({
      egret::component<Sentences>("sentences"),
      egret::component<Split>("split"),
      egret::component<Count>("count"),
      egret::component<Sink>("sink"),
  });
}
