#include "engine/reorder_buffer.h"

#include <utility>

#include "core/wait.h"

namespace foveal {
namespace {

/// Errors take little room, but enough of them would, behind a delivery that is held up.
constexpr std::size_t kMostSmall = 10'000;

}  // namespace

ReorderBuffer::~ReorderBuffer() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  has_delivery_.notify_one();
  if (deliverer_.joinable()) {
    deliverer_.join();
  }
}

ReorderBuffer::Reservation ReorderBuffer::reserve(const std::string& sequence, Admission admission,
                                                  Clock::time_point due) {
  std::unique_lock lock(mutex_);
  const auto has_fewer = [&](std::size_t Sequence::* count, std::size_t limit) {
    const auto found = sequences_.find(sequence);
    return is_closed_ || found == sequences_.end() || found->second.*count < limit;
  };
  if (admission < Admission::at_once) {
    has_room_.wait(lock, [&] { return has_fewer(&Sequence::small, kMostSmall); });
  }
  const std::size_t room = admission == Admission::wait ? room_ : live_room_;
  const auto has_room = [&] { return has_fewer(&Sequence::large, room); };
  if (admission == Admission::wait) {
    wait_until(has_room_, lock, [&] { return due; }, has_room);
  }
  if (is_closed_ && admission != Admission::last) {
    return {};
  }
  if (!deliverer_.joinable()) {
    deliverer_ = std::thread([this] { keep_delivering(); });
  }
  const bool is_backed_up = !has_room();
  Sequence& own = sequences_[sequence];
  own.name = sequence;
  ++own.large;
  return {&own.slots.emplace_back(Slot{&own}), is_backed_up};
}

void ReorderBuffer::fill(Slot& slot, bool takes_room, Delivery delivery) {
  const std::scoped_lock lock(mutex_);
  Sequence& sequence = *slot.sequence;
  slot = {&sequence, takes_room, std::move(delivery)};
  if (!takes_room) {
    --sequence.large;
    ++sequence.small;
    has_room_.notify_all();
  }
  while (!sequence.slots.empty() && sequence.slots.front().delivery) {
    deliveries_.push_back(std::move(sequence.slots.front()));
    sequence.slots.pop_front();
    has_delivery_.notify_one();
  }
}

void ReorderBuffer::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  has_room_.notify_all();
}

void ReorderBuffer::keep_delivering() {
  std::unique_lock lock(mutex_);
  for (;;) {
    has_delivery_.wait(lock, [this] { return !deliveries_.empty() || is_ending_; });
    if (deliveries_.empty()) {
      return;
    }
    Slot slot = std::move(deliveries_.front());
    deliveries_.pop_front();
    lock.unlock();
    std::exchange(slot.delivery, nullptr)();
    lock.lock();
    Sequence& sequence = *slot.sequence;
    --(slot.takes_room ? sequence.large : sequence.small);
    if (sequence.large + sequence.small == 0) {
      sequences_.erase(sequences_.find(sequence.name));
    }
    has_room_.notify_all();
  }
}

}  // namespace foveal
