#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/backend.h"
#include "core/cpus.h"

namespace foveal {

/// A runtime's session whose calls run on the recipe's CPUs, and show in a heartbeat.
class WatchedSession {
 public:
  /// Counts as a call of the runtime for as long as it lives.
  class Call {
   public:
    explicit Call(WatchedSession& session)
        : pinning_(session.cpus_), heartbeat_(session.heartbeat_) {
      ++heartbeat_;
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { ++heartbeat_; }

   private:
    Pinning pinning_;
    std::atomic<std::uint64_t>& heartbeat_;
  };

  /// It opens a session unless `spare` is one. `cpus` must outlive it.
  WatchedSession(const Model& model, std::unique_ptr<Session> spare, const Cpus& cpus)
      : cpus_(cpus), session_(std::move(spare)), inputs_(model.info().inputs.size()) {
    if (!session_) {
      const Pinning pinning(cpus_);
      session_ = model.open_session();
    }
  }

  /// The runtime is asked only when the shape or the place changes.
  const TensorView& input(std::size_t index, const Shape& shape, bool on_device = false) {
    Input& bound = inputs_[index];
    if (bound.view.data == nullptr || shape != bound.shape || on_device != bound.is_on_device) {
      const Call call(*this);
      bound = {};
      bound = {on_device ? session_->device_input(index, shape) : session_->input(index, shape),
               shape, on_device};
    }
    return bound.view;
  }

  std::span<const TensorView> run() {
    const Call call(*this);
    return session_->run();
  }

  [[nodiscard]] std::uint64_t heartbeat() const {
    return heartbeat_.load(std::memory_order_relaxed);
  }
  /// For what does not wait for a device.
  [[nodiscard]] Session& unwatched() const { return *session_; }
  std::unique_ptr<Session> release() { return std::move(session_); }

 private:
  struct Input {
    TensorView view;
    Shape shape;
    bool is_on_device = false;
  };

  const Cpus& cpus_;
  std::unique_ptr<Session> session_;
  std::vector<Input> inputs_;
  std::atomic<std::uint64_t> heartbeat_ = 0;
};

}  // namespace foveal
