foveal_test(ops preprocess_test.cc targets_test.cc)
