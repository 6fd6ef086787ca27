#include "ops/cuda/transfer.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "ops/cuda/driver.h"

namespace foveal::ops::cuda {
namespace {

/// Keeps the blocks that were last freed, for the next tensors of about their size.
class Recycler {
 public:
  struct Block {
    int gpu;
    std::size_t size;
    OwnedMemory memory;
  };

  static Recycler& instance() {
    // A tensor may outlive the statics.
    static auto& recycler = *new Recycler;
    return recycler;
  }

  Block take(int gpu, std::size_t size) {
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const Block& block) {
      return block.gpu == gpu && block.size >= size && block.size / 2 <= size;
    });
    if (found == idle_.end()) {
      lock.unlock();
      return {gpu, size, Gpu::at(gpu).allocate(size)};
    }
    Block block = std::move(*found);
    idle_.erase(found);
    idle_bytes_ -= block.size;
    return block;
  }

  void give_back(const Block& block) {
    // Freeing waits for the GPU, so it comes after the lock's end.
    std::list<Block> surplus;
    const std::scoped_lock lock(mutex_);
    idle_.push_front(block);
    idle_bytes_ += block.size;
    while (idle_bytes_ > kMostIdleBytes || idle_.size() > kMostIdleBlocks) {
      idle_bytes_ -= idle_.back().size;
      surplus.splice(surplus.end(), idle_, std::prev(idle_.end()));
    }
  }

 private:
  static constexpr std::size_t kMostIdleBytes = 256 << 20;
  static constexpr std::size_t kMostIdleBlocks = 64;

  std::mutex mutex_;
  std::list<Block> idle_;
  std::size_t idle_bytes_ = 0;
};

struct GpuRows {
  const void* data;
  std::size_t stride;
  std::size_t bytes;
  std::size_t count;
};

/// Packs them at `to`, on the default stream.
void pack_rows(const Gpu& gpu, const GpuRows& rows, void* to, Memory memory) {
  gpu.require_reach(rows.data, (rows.count - 1) * rows.stride + rows.bytes);
  const Gpu::Current current(gpu);
  const Address from = address_of(rows.data);
  const RowCopy copy{.from = {.memory_type = kUnifiedMemory, .device = from, .pitch = rows.stride},
                     .to = {.memory_type = memory == Memory::cuda ? kDeviceMemory : kHostMemory,
                            .host = to,
                            .device = address_of(to),
                            .pitch = rows.bytes},
                     .row_bytes = rows.bytes,
                     .rows = rows.count};
  gpu.check(
      rows.stride == rows.bytes
          ? current->cuMemcpyAsync(address_of(to), from, rows.bytes * rows.count, kDefaultStream)
          : current->cuMemcpy2DUnaligned_v2(&copy),
      "copy memory");
}

void wait_for_copies(const Gpu& gpu) {
  gpu.check(Gpu::Current(gpu)->cuStreamSynchronize(kDefaultStream), "finish a copy");
}

GpuRows rows_in(const TensorView& tensor) {
  const std::size_t size = byte_count(tensor);
  if (tensor.is_dense()) {
    return {tensor.data, size, size, 1};
  }
  TensorView row = tensor;
  row.shape[0] = 1;
  require(row.is_dense() && std::cmp_greater(tensor.strides[0], byte_count(row)),
          "to be copied, a tensor in CUDA memory may have gaps only along its first axis");
  return {tensor.data, static_cast<std::size_t>(tensor.strides[0]), byte_count(row),
          static_cast<std::size_t>(tensor.shape[0])};
}

Tensor copy_tensor(const TensorView& source, Memory to) {
  const Gpu& gpu = Gpu::at(gpu_holding(source));
  const Tensor copy = to == Memory::cuda ? allocate_tensor(gpu.index(), source.dtype, source.shape)
                                         : Tensor(source.dtype, source.shape);
  if (byte_count(source) > 0) {
    pack_rows(gpu, rows_in(source), copy.view().data, to);
    wait_for_copies(gpu);
  }
  return copy;
}

Image allocate_image(int gpu, const ImageSpec& spec) {
  const std::size_t size = buffer_size(spec);
  const Tensor bytes = allocate_tensor(gpu, DType::u8, {static_cast<std::int64_t>(size)});
  auto view = MutableImageView::over(spec, static_cast<std::uint8_t*>(bytes.view().data), size);
  view.memory = Memory::cuda;
  return {view, [bytes] {}};
}

Image copy_image(const ImageView& source, Memory to) {
  validate(source, {Device::Kind::cuda});
  const Gpu& gpu = Gpu::holding(source.row(0));
  const ImageSpec& spec = source;
  const Image copy = to == Memory::cuda ? allocate_image(gpu.index(), spec) : Image(spec);
  for (std::size_t plane = 0; plane < plane_count(spec.format); ++plane) {
    const auto [data, stride] = source.planes[plane];
    pack_rows(gpu,
              {data, static_cast<std::size_t>(stride), row_bytes(spec, plane),
               static_cast<std::size_t>(row_count(spec, plane))},
              copy.row(0, plane), to);
  }
  wait_for_copies(gpu);
  return copy;
}

}  // namespace

Tensor allocate_tensor(int gpu, DType dtype, Shape shape) {
  TensorView view = TensorView::dense(nullptr, dtype, std::move(shape));
  const Recycler::Block block = Recycler::instance().take(gpu, byte_count(view));
  view.data = block.memory.get();
  view.memory = Memory::cuda;
  return {std::move(view), [block] { Recycler::instance().give_back(block); }};
}

int gpu_holding(const TensorView& tensor) {
  return tensor.data == nullptr ? 0 : Gpu::holding(tensor.data).index();
}

Tensor clone(const TensorView& source) {
  return source.memory == Memory::cuda ? copy_tensor(source, Memory::cuda)
                                       : Tensor::copy_of(source);
}

Image clone(const ImageView& source) {
  return source.memory == Memory::cuda ? copy_image(source, Memory::cuda) : Image::copy_of(source);
}

Tensor to_host(const TensorView& source) {
  return source.memory == Memory::cuda ? copy_tensor(source, Memory::host)
                                       : Tensor::copy_of(source);
}

Image to_host(const ImageView& source) {
  return source.memory == Memory::cuda ? copy_image(source, Memory::host) : Image::copy_of(source);
}

}  // namespace foveal::ops::cuda
