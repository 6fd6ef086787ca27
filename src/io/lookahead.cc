#include "io/lookahead.h"

#include <algorithm>

namespace foveal {

Lookahead::Lookahead(const std::filesystem::path& path)
    : file_(std::make_shared<InputFile>(path, ErrorCode::bad_image)), has_more_(true) {}

Bytes Lookahead::first(std::uint64_t least) {
  while (has_more_ && known_.size() < least) {
    read_more(least);
  }
  return known_;
}

Bytes Lookahead::at(std::uint64_t offset, std::uint64_t count) {
  const std::uint64_t end = offset + count;
  return end >= offset && first(end).size() >= end ? known_.subspan(offset, count) : Bytes();
}

SharedBytes Lookahead::take(std::uint64_t count) {
  const Bytes front = known_.first(std::min<std::uint64_t>(count, known_.size()));
  if (buffer_.empty()) {
    known_ = known_.subspan(front.size());
    return {front, file_};
  }
  const auto copy = std::make_shared<std::vector<std::uint8_t>>(front.begin(), front.end());
  buffer_.erase(buffer_.begin(), buffer_.begin() + std::ssize(front));
  known_ = buffer_;
  return {*copy, copy};
}

void Lookahead::read_more(std::uint64_t least) {
  // The first read is short, since it may show that a large file is no image.
  constexpr std::size_t kFirstRead = 256;
  constexpr std::size_t kPipeCapacity = 1 << 16;
  const std::size_t used = buffer_.size();
  if (least > kFirstRead && file_->is_regular()) {
    known_ = file_->whole(buffer_);
    buffer_.clear();
    has_more_ = false;
    return;
  }
  buffer_.resize(used + (least > kFirstRead ? kPipeCapacity : kFirstRead));
  buffer_.resize(used + file_->read_some(std::span(buffer_).subspan(used)));
  known_ = buffer_;
  has_more_ = buffer_.size() > used;
}

}  // namespace foveal
