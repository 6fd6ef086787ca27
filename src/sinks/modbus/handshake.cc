#include "sinks/modbus/handshake.h"

namespace foveal::modbus {

/// Returns whether any has that id.
bool Handshake::spoil(std::uint16_t id) {
  bool is_waiting = false;
  for (Waiting& result : results_) {
    is_waiting |= result.id == id;
    if (result.id == id && result.grade == Grade::ok) {
      result.grade = Grade::unjudged;
      if (&result == &results_.front()) {
        readers_.clear();
      }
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

Handshake::Waiting Handshake::show(const std::string& client) {
  const std::scoped_lock lock(mutex_);
  if (results_.empty()) {
    return {};
  }
  readers_.insert(client);
  return results_.front();
}

void Handshake::take(std::uint16_t id, const std::string& client) {
  const std::scoped_lock lock(mutex_);
  if (readers_.contains(client) && results_.front().id == id) {
    results_.pop_front();
    readers_.clear();
  }
}

std::size_t Handshake::waiting() const {
  const std::scoped_lock lock(mutex_);
  return results_.size();
}

}  // namespace foveal::modbus
