foveal_test(core image_test.cc tensor_test.cc threads_test.cc)
