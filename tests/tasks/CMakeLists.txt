foveal_test(tasks decoders_test.cc)
