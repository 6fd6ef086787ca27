#include "core/memory_budget.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "core/cgroup.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal {
namespace {

thread_local const BudgetScope* innermost_scope = nullptr;

}  // namespace

std::size_t usable_memory() {
  std::size_t bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  bytes = std::min<std::size_t>(bytes, cgroup_memory_limit("/").value_or(bytes));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      bytes = std::min<std::size_t>(bytes, limit.rlim_cur);
    }
  }
  return bytes;
}

Error out_of_memory() { return {ErrorCode::busy, "the system has run out of memory"}; }

MemoryLease::MemoryLease(std::size_t bytes)
    : budget_(innermost_scope != nullptr ? innermost_scope->budget_ : nullptr) {
  resize(bytes);
}

MemoryLease& MemoryLease::operator=(MemoryLease&& other) noexcept {
  budget_.swap(other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

MemoryLease::~MemoryLease() {
  if (budget_) {
    budget_->used_ -= bytes_;
  }
}

void MemoryLease::resize(std::size_t bytes, double share) {
  if (!budget_) {
    return;
  }
  MemoryBudget& budget = *budget_;
  std::size_t used = budget.used_;
  std::size_t others = 0;
  do {
    others = used - bytes_;
    const double most = budget.limit_ * (others == 0 ? 1 : share);
    if (bytes > bytes_ && static_cast<double>(others) + bytes > most) {
      ++budget.refusals_;
      fail(ErrorCode::busy, "the memory budget of {} has no room for {}, beside {} in use ({})",
           size_text(budget.limit_), size_text(bytes), size_text(others), budget.setting_);
    }
  } while (!budget.used_.compare_exchange_weak(used, others + bytes));
  bytes_ = bytes;
  for (std::size_t peak = budget.peak_;
       peak < others + bytes && !budget.peak_.compare_exchange_weak(peak, others + bytes);) {
  }
}

BudgetScope::BudgetScope(std::shared_ptr<MemoryBudget> budget)
    : budget_(std::move(budget)), outer_(std::exchange(innermost_scope, this)) {}

BudgetScope::~BudgetScope() { innermost_scope = outer_; }

}  // namespace foveal
