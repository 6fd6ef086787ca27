foveal_test(engine engine_test.cc rejects_test.cc scheduler_test.cc)
