// As much of a test framework as these tests need. The usual ones take longer to compile than the library does.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace check {

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

struct Failure {
  const char* file;
  int line;
  std::string what;
};

inline void that(bool holds, const char* text, const char* file, int line) {
  if (!holds) throw Failure{file, line, text};
}

inline void contains(const std::string& text, const std::string& part, const char* file, int line) {
  if (text.find(part) == std::string::npos) throw Failure{file, line, "'" + text + "' lacks '" + part + "'"};
}

template <class F>
std::string thrown_by(F f) {
  try {
    f();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace check

#define TEST(name)                                                                  \
  static void name();                                                               \
  static const bool name##_added = (check::tests().push_back({#name, name}), true); \
  static void name()

#define CHECK(...) check::that((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_CONTAINS(text, part) check::contains(text, part, __FILE__, __LINE__)
#define CHECK_THROWS(part, ...) CHECK_CONTAINS(check::thrown_by([&] { __VA_ARGS__; }), part)
