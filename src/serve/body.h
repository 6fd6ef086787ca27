#pragma once

#include <cstdlib>
#include <memory>
#include <string_view>

#include "core/memory_budget.h"

namespace foveal::serve {

/// A request's body, after inflating. It takes from the budget only as it arrives, so that a client
/// cannot hold memory by announcing bytes that it never sends.
class Body {
 public:
  /// Throws `busy` if the budget has no room now for the `announced` size, which may be 0.
  Body(const std::shared_ptr<MemoryBudget>& budget, std::size_t announced, std::size_t limit);

  /// Throws `busy`, or a Refusal beyond the limit.
  void append(std::string_view bytes);

  [[nodiscard]] std::string_view text() const { return {bytes_.get(), size_}; }

 private:
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  std::size_t announced_;
  std::size_t limit_;
  MemoryLease capacity_;
  std::unique_ptr<char, Free> bytes_;
  std::size_t size_ = 0;
};

}  // namespace foveal::serve
