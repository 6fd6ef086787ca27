#include "serve/body.h"

#include <algorithm>
#include <new>

#include "core/fail.h"
#include "serve/message.h"

namespace foveal::serve {
namespace {

constexpr std::size_t kFirstCapacity = 64 << 10;

/// Bodies must leave room to decode them in, and large ones must leave some for small ones.
double share_for(std::size_t bytes) {
  constexpr std::size_t kSmallBody = 2 << 20;
  return bytes <= kSmallBody ? 0.75 : 0.5;
}

void require_within(std::size_t bytes, std::size_t limit) {
  if (bytes > limit) {
    throw Refusal(413, fmt::format("the body is over {:g} MB (--max-body)", limit / 1e6));
  }
}

}  // namespace

Body::Body(const std::shared_ptr<MemoryBudget>& budget, std::size_t announced, std::size_t limit)
    : announced_(announced), limit_(limit), capacity_(budget) {
  require_within(announced, limit);
  MemoryLease(budget).resize(announced, share_for(announced));
}

void Body::append(std::string_view bytes) {
  const std::size_t size = size_ + bytes.size();
  require_within(size, limit_);
  if (size > capacity_.size()) {
    const std::size_t most = size <= announced_ ? announced_ : limit_;
    const std::size_t capacity = std::min(std::max(size + size / 2, kFirstCapacity), most);
    capacity_.resize(capacity, share_for(std::max(capacity, announced_)));
    // Unlike a string's growth, this moves a large block's pages and does not copy them.
    char* const old = bytes_.release();
    char* const grown = static_cast<char*>(std::realloc(old, capacity));
    bytes_.reset(grown != nullptr ? grown : old);
    if (grown == nullptr) {
      throw std::bad_alloc();
    }
  }
  std::ranges::copy(bytes, bytes_.get() + size_);
  size_ = size;
}

}  // namespace foveal::serve
