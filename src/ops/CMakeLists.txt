find_package(hwy 1.2 REQUIRED)

foveal_layer(ops
  SOURCES arguments.cc fit.cc geometry.cc nms.cc normalize.cc plan.cc preprocessor.cc reference.cc resize_plan.cc
          cpu/area.cc cpu/bands.cc cpu/dispatch.cc cpu/fused.cc cpu/linear.cc cpu/packed.cc cpu/pillow.cc
          cpu/rows.cc cpu/shuffle_table.cc cpu/writer.cc
  USES core
  LINKS hwy::hwy)
add_subdirectory(filter)
add_subdirectory(sample)
