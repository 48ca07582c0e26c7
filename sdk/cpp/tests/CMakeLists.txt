find_package(Threads REQUIRED)

# The components that the engine's conformance suite runs.
add_executable(conformance conformance.cc)
target_link_libraries(conformance PRIVATE egret::egret)

add_executable(unit main.cc codec_test.cc table_test.cc bolt_test.cc spout_test.cc session_test.cc)
target_include_directories(unit PRIVATE ../src)
target_link_libraries(unit PRIVATE egret::egret Threads::Threads)
set_target_properties(unit PROPERTIES UNITY_BUILD ON)
add_test(NAME unit COMMAND unit)

# The test that `egret init` writes.
add_executable(template ../../../internal/cli/scaffold/templates/cpp/bolts_test.cc)
target_link_libraries(template PRIVATE egret::egret)

# The example and its benchmark, so that they are held to the same warnings.
add_subdirectory(../../../bench/cpp bench)
