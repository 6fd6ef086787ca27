find_package(GTest REQUIRED)

# foveal_test(LAYER file...) makes one test program for a folder of src/.
function(foveal_test layer)
  add_executable(${layer}_test ${ARGN})
  target_include_directories(${layer}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${layer}_test PRIVATE foveal_${layer} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${layer}_test PRIVATE FOVEAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Most of a test's build time would go to optimising GoogleTest's macros.
  target_compile_options(${layer}_test PRIVATE -O0)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1)
endfunction()

add_subdirectory(core)
add_subdirectory(ops)
add_subdirectory(io)
