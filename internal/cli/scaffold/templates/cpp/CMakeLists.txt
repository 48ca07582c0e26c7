cmake_minimum_required(VERSION 3.16)
project(mytopology LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON) # for editors
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_subdirectory(sdk)

add_executable(bolts main.cc)
target_link_libraries(bolts PRIVATE egret::egret)

enable_testing()
add_executable(bolts_test bolts_test.cc)
target_link_libraries(bolts_test PRIVATE egret::egret)
add_test(NAME bolts COMMAND bolts_test)
