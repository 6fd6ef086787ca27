target_sources(foveal_bringup PRIVATE
  clocks.cc files.cc hwmon.cc json.cc loads.cc monitor.cc npu_smi.cc nvml.cc thermal.cc)
foveal_check_sdk(nvml nvml.h)
