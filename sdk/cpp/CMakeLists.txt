cmake_minimum_required(VERSION 3.16)
project(egret LANGUAGES CXX)

add_library(egret STATIC
  src/bolt.cc
  src/component.cc
  src/encoding.cc
  src/message.cc
  src/metrics.cc
  src/parameters.cc
  src/serve.cc
  src/session.cc
  src/spout.cc
  src/state.cc
  src/stream.cc
  src/testing.cc
  src/tuple.cc)
add_library(egret::egret ALIAS egret)
target_include_directories(egret PUBLIC include)
target_compile_features(egret PUBLIC cxx_std_17)
# Most of the compiler's time would go into reading the standard headers again for each file.
set_target_properties(egret PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND EXISTS ${PROJECT_SOURCE_DIR}/tests)
  enable_testing()
  add_subdirectory(tests)
endif()
