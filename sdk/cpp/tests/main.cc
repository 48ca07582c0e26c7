#include <cstdio>

#include "check.h"

int main() {
  size_t passed = 0;
  for (const auto& test : check::tests()) {
    try {
      test.run();
      ++passed;
    } catch (const check::Failure& failure) {
      std::printf("FAIL %s\n  %s:%d: %s\n", test.name, failure.file, failure.line, failure.what.c_str());
    } catch (const std::exception& error) {
      std::printf("FAIL %s\n  %s\n", test.name, error.what());
    }
  }
  std::printf("%zu of %zu tests passed\n", passed, check::tests().size());
  return passed > 0 && passed == check::tests().size() ? 0 : 1;
}
