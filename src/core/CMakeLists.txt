foveal_layer(core
  SOURCES error.cc formats.cc image.cc memory.cc older_libstdcxx.cc own_files.cc parallel.cc
          tensor.cc text.cc threads.cc
  LINKS Threads::Threads ${CMAKE_DL_LIBS})
