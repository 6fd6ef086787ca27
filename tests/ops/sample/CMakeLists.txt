foveal_test(ops_sample sample_test.cc)
target_sources(ops_shim PRIVATE sample_shim.cc)
