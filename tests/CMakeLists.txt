find_package(GTest REQUIRED)

# foveal_test(LAYER[_SUFFIX] file...) makes one test program for a folder of src/.
function(foveal_test name)
  string(REGEX REPLACE "_.*" "" layer ${name})
  add_executable(${name}_test ${ARGN})
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE foveal_${layer} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE FOVEAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Most of a test's build time would go to optimising GoogleTest's macros.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

add_subdirectory(core)
add_subdirectory(ops)
add_subdirectory(io)
add_subdirectory(engine)
