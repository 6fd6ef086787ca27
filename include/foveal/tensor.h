#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace foveal {

/// The type of a tensor's elements or of an image's samples.
enum class DType { f32, f16, u8, i8, u16, i16, i32, i64, f64, boolean };

std::string_view name(DType type);
std::size_t size_of(DType type);

/// Where the bytes behind a view are.
enum class Memory { host, cuda };

/// The order of an image tensor's axes: batch, channels, height and width.
enum class Layout { nchw, nhwc };

/// An integer q stands for the value (q - zero_point) * scale.
struct Quantization {
  float scale = 1;
  int zero_point = 0;

  bool operator==(const Quantization&) const = default;
};

using Shape = std::vector<std::int64_t>;

/// A tensor that a model takes or gives.
struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  /// A dynamic axis is -1.
  Shape shape;
  /// These two are set only where the runtime knows them.
  std::optional<Layout> layout;
  std::optional<Quantization> quantization;
};

/// An array in memory that somebody else owns.
struct TensorView {
  void* data = nullptr;
  DType dtype = DType::f32;
  Shape shape;
  /// Bytes from one index to the next on each axis.
  std::vector<std::int64_t> strides;
  std::optional<Quantization> quantization;
  Memory memory = Memory::host;

  /// Describes row-major memory with no gaps.
  static TensorView dense(void* data, DType dtype, Shape shape);

  [[nodiscard]] std::size_t element_count() const;
  [[nodiscard]] bool is_dense() const;
};

/// A dense array that keeps its memory alive. Copies share it.
class Tensor {
 public:
  Tensor() = default;
  /// Allocates 64-byte aligned host memory and leaves it unset.
  Tensor(DType dtype, Shape shape);
  /// Adopts a dense array, such as one on a GPU. `release` runs once, when the last copy is gone.
  Tensor(TensorView view, std::function<void()> release);

  static Tensor copy_of(const TensorView& source);

  [[nodiscard]] const TensorView& view() const { return view_; }
  operator const TensorView&() const { return view_; }

  [[nodiscard]] DType dtype() const { return view_.dtype; }
  [[nodiscard]] const Shape& shape() const { return view_.shape; }
  /// This and `to_floats` need host memory.
  [[nodiscard]] std::span<std::byte> bytes() const;
  /// The elements as floats, dequantised if they are quantised.
  [[nodiscard]] std::vector<float> to_floats() const;

 private:
  std::shared_ptr<void> storage_;
  TensorView view_;
};

}  // namespace foveal
#pragma GCC visibility pop
