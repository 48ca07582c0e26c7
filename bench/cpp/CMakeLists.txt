# Builds the word count and its bare loop, as build/wordcount and bare.
cmake_minimum_required(VERSION 3.16)
project(bench LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(../../examples/cpp build)

add_executable(bare bare.cc)
target_include_directories(bare PRIVATE ../../examples/cpp)
target_link_libraries(bare PRIVATE egret::egret)
