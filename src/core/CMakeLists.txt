foveal_layer(core
  SOURCES error.cc formats.cc image.cc memory.cc parallel.cc tensor.cc text.cc threads.cc
  LINKS Threads::Threads)
