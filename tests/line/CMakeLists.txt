foveal_test(line assignment_test.cc)
