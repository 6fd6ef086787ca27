add_executable(detect detect.cc)
target_link_libraries(detect PRIVATE foveal::foveal)
