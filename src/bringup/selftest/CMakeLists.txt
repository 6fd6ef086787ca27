target_sources(foveal_bringup PRIVATE conformance.cc kernel_cases.cc kernels.cc report.cc selftest.cc trial.cc)
