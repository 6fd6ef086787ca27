foveal_test(engine engine_test.cc)
