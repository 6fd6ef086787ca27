foveal_test(io address_test.cc excerpt_test.cc files_test.cc images_test.cc labels_test.cc)

# The Python tests compare what this writes with Pillow and OpenCV.
add_executable(decode_to_npy decode_to_npy.cc)
target_link_libraries(decode_to_npy PRIVATE foveal_io)
