#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <random>
#include <span>

#include "core/formats.h"
#include "core/memory.h"
#include "foveal/image.h"

namespace foveal::test {

/// Bytes beside a page that no one may touch, so that straying past that end is a crash.
class GuardedBytes {
 public:
  GuardedBytes(std::size_t size, bool guard_the_end) {
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t usable = round_up(size, page);
    auto* mapped = static_cast<std::uint8_t*>(
        mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mapping_.reset(mapped, [=](void* address) { munmap(address, usable + 2 * page); });
    mprotect(mapped + page, usable, PROT_READ | PROT_WRITE);
    bytes_ = {mapped + page + (guard_the_end ? usable - size : 0), size};
  }

  [[nodiscard]] std::span<std::uint8_t> bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::uint8_t> bytes_;
};

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  /// Both ends are included.
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  bool coin() { return between(0, 1) == 1; }

  template <class T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }

  template <class Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(between(0, static_cast<int>(last)));
  }

  /// Often tiny, and otherwise on either side of a few vector widths.
  int side() { return between(1, one_of({2, 9, 40, 150})); }

  /// Noise, or only black and white, which drives filters to their limits.
  void fill(std::span<std::uint8_t> bytes) {
    const bool extremes = between(0, 3) == 0;
    for (std::uint8_t& byte : bytes) {
      byte = static_cast<std::uint8_t>(extremes ? engine_() % 2 * 255 : engine_());
    }
  }

  /// Random pixels. Each plane has a stride of its own and lies against a guard page.
  Image image(const ImageSpec& spec) {
    MutableImageView view{spec};
    std::vector<GuardedBytes> planes;
    for (std::size_t i = 0; i < plane_count(spec.format); ++i) {
      const std::size_t stride = row_bytes(spec, i) + one_of({0, 0, 1, 13}) * size_of(spec.dtype);
      planes.emplace_back(stride * (row_count(spec, i) - 1) + row_bytes(spec, i), coin());
      fill(planes.back().bytes());
      view.planes[i] = {planes.back().bytes().data(), static_cast<std::ptrdiff_t>(stride)};
    }
    return {view, [planes] {}};
  }

 private:
  std::mt19937 engine_;
};

}  // namespace foveal::test
