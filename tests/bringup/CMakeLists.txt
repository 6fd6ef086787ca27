add_library(doctor_stand_in MODULE doctor_stand_in.cc)
add_library(nvml_stand_in MODULE nvml_stand_in.cc)
add_dependencies(test_programs doctor_stand_in nvml_stand_in)
foveal_test(bringup selftest_test.cc)
