cmake_minimum_required(VERSION 3.16)
project(wordcount LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(NOT TARGET egret::egret)
  add_subdirectory(../../sdk/cpp egret)
endif()

add_executable(wordcount wordcount.cc)
target_link_libraries(wordcount PRIVATE egret::egret)
# With its symbols exported, the stack of a crash or a hang has names in it.
set_target_properties(wordcount PROPERTIES ENABLE_EXPORTS ON)
