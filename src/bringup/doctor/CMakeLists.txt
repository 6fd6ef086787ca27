target_sources(foveal_bringup PRIVATE
  accelerators.cc catalog.cc copies.cc doctor.cc elf.cc errand.cc hardware.cc host.cc json.cc
  libraries.cc loader.cc packages.cc probe.cc tiny_models.cc versions.cc)
