#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "foveal/error.h"

namespace foveal {

/// The least of the box's memory, its cgroup's limit, and this process's own limits.
std::size_t usable_memory();

/// What running out of memory is reported as. It is `busy`, and never the input's fault.
Error out_of_memory();

/// A bound on the bytes that leases hold together. Any thread may use it.
class MemoryBudget {
 public:
  /// `setting` tells a refused caller how the limit is raised.
  MemoryBudget(std::size_t limit, std::string setting)
      : limit_(limit), setting_(std::move(setting)) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }
  [[nodiscard]] std::size_t refusals() const { return refusals_; }

 private:
  friend class MemoryLease;

  const std::size_t limit_;
  const std::string setting_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> peak_ = 0;
  std::atomic<std::size_t> refusals_ = 0;
};

/// Bytes of a budget, which go back with it. With no budget it counts nothing.
class MemoryLease {
 public:
  MemoryLease() = default;
  explicit MemoryLease(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {}
  /// From the budget of this thread's BudgetScope, if it has one. Throws as `resize` does.
  explicit MemoryLease(std::size_t bytes);
  MemoryLease(MemoryLease&& other) noexcept
      : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}
  MemoryLease& operator=(MemoryLease&& other) noexcept;
  ~MemoryLease();

  [[nodiscard]] std::size_t size() const { return bytes_; }

  /// Throws `busy` if growing would fill more than `share` of the budget. A lease that is alone may
  /// have all of it.
  void resize(std::size_t bytes, double share = 1);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::size_t bytes_ = 0;
};

/// While it lives, each image and tensor that this thread makes holds a lease on the budget.
class BudgetScope {
 public:
  explicit BudgetScope(std::shared_ptr<MemoryBudget> budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

 private:
  friend class MemoryLease;

  std::shared_ptr<MemoryBudget> budget_;
  const BudgetScope* outer_;
};

}  // namespace foveal
