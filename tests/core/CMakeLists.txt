foveal_test(core image_test.cc memory_budget_test.cc tensor_test.cc threads_test.cc)
