foveal_test(ops pixels_test.cc preprocess_test.cc targets_test.cc)
foveal_test(ops_allocation allocation_test.cc ../support/allocations.cc)

add_library(ops_shim MODULE shim.cc pixels_shim.cc)
target_include_directories(ops_shim PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ops_shim PRIVATE foveal_ops)
target_compile_options(ops_shim PRIVATE -O0)
add_subdirectory(filter)
add_subdirectory(sample)
