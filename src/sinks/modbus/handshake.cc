#include "sinks/modbus/handshake.h"

namespace foveal::modbus {

/// Returns whether any has that id.
bool Handshake::spoil(std::uint16_t id) {
  bool is_waiting = false;
  for (Waiting& result : results_) {
    is_waiting |= result.id == id;
    if (result.id == id && result.grade == Grade::ok) {
      result.grade = Grade::unjudged;
      was_shown_ &= &result != &results_.front();
    }
  }
  return is_waiting;
}

void Handshake::add(Waiting result) {
  const std::scoped_lock lock(mutex_);
  if (!spoil(result.id) || results_.size() < kLastId) {
    results_.push_back(result);
  }
}

void Handshake::withdraw(std::uint16_t id) {
  const std::scoped_lock lock(mutex_);
  spoil(id);
}

Handshake::Waiting Handshake::show() {
  const std::scoped_lock lock(mutex_);
  was_shown_ = !results_.empty();
  return was_shown_ ? results_.front() : Waiting();
}

void Handshake::take(std::uint16_t id) {
  const std::scoped_lock lock(mutex_);
  if (was_shown_ && results_.front().id == id) {
    results_.pop_front();
    was_shown_ = false;
  }
}

std::size_t Handshake::waiting() const {
  const std::scoped_lock lock(mutex_);
  return results_.size();
}

}  // namespace foveal::modbus
