find_package(hwy 1.2 REQUIRED)

foveal_layer(ops
  SOURCES arguments.cc blank.cc color.cc color_plan.cc excerpt.cc fit.cc geometry.cc normalize.cc
          plan.cc preprocessor.cc reference.cc reference_color.cc reshape.cc resize_plan.cc steps.cc
          table_arena.cc
          cpu/area.cc cpu/bands.cc cpu/colors.cc cpu/unrounded.cc cpu/dispatch.cc cpu/float_resize.cc
          cpu/fused.cc cpu/jpeg_colors.cc cpu/linear.cc cpu/lines.cc cpu/packed.cc cpu/pillow.cc
          cpu/rows.cc cpu/scores.cc cpu/sensor.cc cpu/shuffle_table.cc cpu/swizzle.cc
          cpu/transform.cc cpu/turn.cc cpu/unpack.cc cpu/writer.cc cpu/yuv.cc
  USES core
  LINKS hwy::hwy)
# Otherwise a kernel's speed moves by some percent with where the linker puts it.
target_compile_options(foveal_ops PRIVATE -falign-loops=64)
add_subdirectory(cuda)
add_subdirectory(device)
add_subdirectory(filter)
add_subdirectory(neighbours)
add_subdirectory(opencl)
add_subdirectory(regions)
add_subdirectory(sample)
