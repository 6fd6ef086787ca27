foveal_test(ops_filter filter_test.cc ../../support/allocations.cc)
target_sources(ops_shim PRIVATE filter_shim.cc)
