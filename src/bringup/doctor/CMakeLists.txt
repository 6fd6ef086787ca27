find_package(nlohmann_json 3.11 REQUIRED)

target_sources(foveal_bringup PRIVATE
  accelerators.cc catalog.cc child.cc copies.cc doctor.cc elf.cc hardware.cc host.cc json.cc
  libraries.cc loader.cc probe.cc sysroot.cc tiny_models.cc versions.cc)
target_link_libraries(foveal_bringup PRIVATE nlohmann_json::nlohmann_json)
