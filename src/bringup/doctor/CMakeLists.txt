target_sources(foveal_bringup PRIVATE
  accelerators.cc catalog.cc child.cc copies.cc doctor.cc elf.cc hardware.cc host.cc json.cc
  libraries.cc loader.cc packages.cc probe.cc sysroot.cc tiny_models.cc versions.cc)
