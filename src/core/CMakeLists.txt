foveal_layer(core
  SOURCES cache_folder.cc cpus.cc device.cc error.cc formats.cc image.cc memory.cc
          older_libstdcxx.cc own_files.cc parallel.cc shared_library.cc tensor.cc text.cc threads.cc
  LINKS Threads::Threads ${CMAKE_DL_LIBS})
