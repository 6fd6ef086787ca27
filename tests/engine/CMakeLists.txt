foveal_test(engine engine_test.cc queue_test.cc rejects_test.cc scheduler_test.cc)
target_link_libraries(engine_test PRIVATE foveal_api)

add_library(disk_stand_in MODULE disk_stand_in.cc)
target_compile_options(disk_stand_in PRIVATE -O0)
