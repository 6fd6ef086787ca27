#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "pipeline/executors/executor.h"

namespace foveal {

/// An executor around another, to which it leaves all that it does not override.
class Wrapper : public Executor {
 public:
  explicit Wrapper(std::unique_ptr<Executor> inner) : inner_(std::move(inner)) {}

  Result run_tensors(std::span<const NamedTensor> inputs) override {
    return inner_->run_tensors(inputs);
  }
  std::size_t verified_batch_size() override { return inner_->verified_batch_size(); }
  void check_health() override { inner_->check_health(); }
  [[nodiscard]] bool decodes_blank() const override { return inner_->decodes_blank(); }
  [[nodiscard]] std::uint64_t heartbeat() const override { return inner_->heartbeat(); }
  void trace(std::vector<Span>* spans) override {
    spans_ = spans;
    inner_->trace(spans);
  }
  std::vector<PlacedNode> operator_times() override { return inner_->operator_times(); }

 protected:
  const std::unique_ptr<Executor> inner_;
  std::vector<Span>* spans_ = nullptr;
};

}  // namespace foveal
