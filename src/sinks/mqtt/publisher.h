#pragma once

#include <memory>
#include <thread>

#include "sinks/backlog.h"
#include "sinks/mqtt/session.h"

namespace foveal::mqtt {

/// Publishes in order from a thread of its own, across the broker's outages. A message arrives at
/// least once, or is counted as lost. Any thread may call it, and no call but `close` waits.
class Publisher {
 public:
  /// Throws for a missing library or file, and not for a broker that is away.
  Publisher(MqttOptions options, Message will);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher() { close(); }

  /// A retained message replaces the one before it, and each new connection gets it again.
  void publish(Message message);

  /// Gives the broker a few seconds for the rest, and then publishes the will. What is left is
  /// lost.
  void close();

  [[nodiscard]] SinkStatus status() const;

 private:
  /// Its thread may outlive this, within a call that connects.
  class Courier;

  std::shared_ptr<Courier> courier_;
  std::thread thread_;
};

}  // namespace foveal::mqtt
