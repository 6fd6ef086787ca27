foveal_layer(core
  SOURCES cache_folder.cc cgroup.cc cpus.cc device.cc error.cc errors.cc formats.cc image.cc memory.cc
          memory_budget.cc older_libstdcxx.cc own_files.cc parallel.cc shared_library.cc stop.cc
          tensor.cc text.cc threads.cc
  LINKS Threads::Threads ${CMAKE_DL_LIBS})
