add_library(v4l2_stand_in MODULE v4l2_stand_in.cc)
target_compile_options(v4l2_stand_in PRIVATE -O0)
