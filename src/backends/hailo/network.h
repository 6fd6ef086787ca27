#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "backends/hailo/runtime.h"

namespace foveal::hailo {

/// A HEF on a chip, which takes bytes and gives floats.
class Network {
 public:
  /// The inputs or the outputs. `handles` and `infos` are in one order.
  struct Streams {
    explicit Streams(Status (*release)(void* const*, std::size_t)) : release_(release) {}
    Streams(const Streams&) = delete;
    Streams& operator=(const Streams&) = delete;
    ~Streams();

    std::vector<void*> handles;
    std::vector<StreamInfo> infos;

   private:
    Status (*release_)(void* const*, std::size_t);
  };

  Network(const std::filesystem::path& path, int device);

  [[nodiscard]] const Streams& inputs() const { return inputs_; }
  [[nodiscard]] const Streams& outputs() const { return outputs_; }

  /// Any thread may call this. A frame goes in while those before it are still on the chip.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

 private:
  /// Returns how many frames were written before this one.
  std::uint64_t write(std::span<const Tensor> inputs);
  void read(std::uint64_t frame, std::span<const Tensor> outputs);
  void check_transfer(Status status, std::string_view call);
  void require_in_step() const;

  Owned device_;
  Owned hef_;
  Streams inputs_;
  Streams outputs_;

  std::mutex write_mutex_;
  std::uint64_t frames_written_ = 0;
  std::mutex read_mutex_;
  std::condition_variable turn_;
  std::uint64_t frames_read_ = 0;
  /// Results carry no number, so after one failure they might belong to any frame.
  std::atomic<bool> has_failed_ = false;
};

}  // namespace foveal::hailo
