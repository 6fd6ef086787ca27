// Walks the output in tiles, so that what it reads stays in the cache at any angle. Each row of a
// tile is a run, which passes through three short loops: generate, locate and write.

#include "ops/sample/sampler.h"

#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/sample/sampler.cc"
#include <hwy/foreach_target.h>

#include "ops/sample/blend-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

template <class T>
Kernel kernel_of_type(int channels, Interpolation interpolation) {
  switch (channels) {
    case 1: return kernel_for<T, 1>(interpolation);
    case 3: return kernel_for<T, 3>(interpolation);
    default: return kernel_for<T, 4>(interpolation);
  }
}

Kernel choose_kernel(const Raster& in, Interpolation interpolation) {
  switch (in.dtype) {
    case DType::u8: return kernel_of_type<std::uint8_t>(in.channels, interpolation);
    case DType::f16: return kernel_of_type<Half>(in.channels, interpolation);
    default: return kernel_of_type<float>(in.channels, interpolation);
  }
}

/// The hardware does not foresee a walk down a tile.
HWY_INLINE void prefetch_below(const Raster& raster, Run run) {
  const std::uint8_t* const start = raster.at(run.x, std::min(run.y + 2, raster.size.height - 1));
  for (std::ptrdiff_t i = 0; i < run.count * raster.step;
       i += std::max<std::ptrdiff_t>(raster.step, 64)) {
    hwy::Prefetch(start + i);
  }
}

void write_run(const Kernel& kernel, const Footprints& footprints, const Raster& out, Run run,
               int plane) {
  const std::size_t size = kernel.pixel_bytes;
  const bool packed = out.step == kernel.pixel_bytes;
  std::uint8_t* const to = out.at(run.x, run.y, plane);
  // What a kernel writes in excess may fall on the next tile, which is yet to be written.
  if (packed && run.x + kRun + 16 <= out.size.width) {
    return kernel.write(footprints, run.count, to);
  }
  alignas(kBytes) std::array<std::uint8_t, (kRun + 1) * 16> pixels;
  kernel.write(footprints, run.count, pixels.data());
  if (packed) {
    std::memcpy(to, pixels.data(), run.count * size);
    return;
  }
  for (int i = 0; i < run.count; ++i) {
    std::memcpy(to + i * out.step, &pixels[i * size], size);
  }
}

void sample_tiles(const Raster& in, const Raster& out, const Coordinates& coordinates,
                  const Sampling& sampling, int top, int bottom) {
  const Kernel kernel = choose_kernel(in, sampling.interpolation);
  Locator locator(in, sampling, kernel);
  Points points;
  Raster source = in;
  for (; top < bottom; top += kTileRows) {
    for (int x = 0; x < out.size.width; x += kRun) {
      for (int y = top; y < std::min(top + kTileRows, bottom); ++y) {
        const Run run{x, y, std::min(kRun, out.size.width - x)};
        prefetch_below(out, run);
        if (const auto* maps = std::get_if<Maps>(&coordinates)) {
          prefetch_below(maps->x, run);
          prefetch_below(maps->y, run);
        }
        std::visit([&](const auto& kind) HWY_ATTR { generate(kind, run, points); }, coordinates);
        for (int plane = 0; plane < in.planes; ++plane) {
          source.data = in.at(0, 0, plane);
          write_run(kernel, locator.locate(source, points, run.count), out, run, plane);
        }
      }
    }
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void sample_rows(const Raster& in, const Raster& out, const Coordinates& coordinates,
                 const Sampling& sampling, int top, int bottom) {
  FOVEAL_DISPATCH(sample_tiles)(in, out, coordinates, sampling, top, bottom);
}

}  // namespace foveal::ops
#endif
