find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(sensors
  SOURCES child.cc clocks.cc files.cc hwmon.cc json.cc loads.cc monitor.cc npu_smi.cc nvml.cc
          sysroot.cc thermal.cc
  USES io
  LINKS Threads::Threads nlohmann_json::nlohmann_json)
foveal_check_sdk(nvml nvml.h)
foveal_keep_small(foveal_sensors -Os)
