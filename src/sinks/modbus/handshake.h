#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <set>
#include <string>

#include "sinks/part_report.h"

namespace foveal::modbus {

/// One source's results, each of which waits until the PLC has taken it. Any thread may call it.
class Handshake {
 public:
  static constexpr std::uint16_t kLastId = 65'535;

  struct Waiting {
    std::uint16_t id = 0;
    Grade grade = Grade::none;
  };

  /// No NG is ever dropped. Once as many wait as there are ids, an earlier result with the same
  /// id stands for both.
  void add(Waiting result);
  /// A new part has this id, so an earlier part's OK must not be read under it.
  void withdraw(std::uint16_t id);

  /// The oldest, or zeros. It counts as read by the client with this address.
  Waiting show(const std::string& client);
  /// It has no effect unless that is the oldest, and this client has read it. A PLC writes its
  /// registers over and over, and what it wrote for an earlier part must not take a result unseen.
  void take(std::uint16_t id, const std::string& client);

  [[nodiscard]] std::size_t waiting() const;

 private:
  bool spoil(std::uint16_t id);

  mutable std::mutex mutex_;
  std::deque<Waiting> results_;
  /// Of the oldest.
  std::set<std::string> readers_;
};

}  // namespace foveal::modbus
