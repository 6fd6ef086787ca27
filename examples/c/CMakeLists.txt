cmake_minimum_required(VERSION 3.16)
project(detect C)
find_package(foveal REQUIRED)   # with -DCMAKE_PREFIX_PATH=the unpacked tarball
add_executable(detect detect.c)
target_link_libraries(detect PRIVATE foveal::c)
