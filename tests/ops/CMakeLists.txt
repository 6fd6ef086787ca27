foveal_test(ops preprocess_test.cc targets_test.cc)
foveal_test(ops_allocation allocation_test.cc)
