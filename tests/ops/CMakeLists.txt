foveal_test(ops neighbours_test.cc pixels_test.cc preprocess_test.cc regions/regions_test.cc
                targets_test.cc)
foveal_test(ops_device device_test.cc)
target_link_libraries(ops_device_test PRIVATE foveal_host_kernels)
foveal_test(ops_allocation allocation_test.cc ../support/allocations.cc)

add_library(ops_shim MODULE shim.cc pixels_shim.cc)
target_include_directories(ops_shim PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ops_shim PRIVATE foveal_ops)
target_compile_options(ops_shim PRIVATE -O0)
add_subdirectory(filter)
add_subdirectory(sample)
foveal_join_sources(ops_shim)
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(ops_device_test PRIVATE FOVEAL_EMULATED)
endif()

# It needs libOpenCL.so.1 only when it is loaded, so it links an empty library of that name.
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(opencl_name SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
set_target_properties(opencl_name PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_library(opencl_stand_in MODULE opencl_stand_in.cc)
target_link_libraries(opencl_stand_in PRIVATE -Wl,--no-as-needed opencl_name ${CMAKE_DL_LIBS})
set_target_properties(opencl_stand_in PROPERTIES SKIP_BUILD_RPATH ON)
