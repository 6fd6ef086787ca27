#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sinks/station_keys.h"

namespace foveal::mqtt {

struct Message {
  /// What follows the recipe's mqtt.topic.
  std::string subtopic;
  std::string text;
  bool is_retained = false;
  /// As a Backlog takes it.
  bool is_routine = false;
};

/// One connection to a broker, with QoS 1, for one thread. After an error it is of no more use.
class Session {
 public:
  /// Reads the credentials and the certificates, and does not connect yet. `options` must outlive
  /// it.
  Session(const MqttOptions& options, const Message& will);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// It may take minutes where a host does not answer.
  void connect();
  /// Whether the broker has let it in.
  [[nodiscard]] bool is_accepted() const { return answer_ == 0; }

  /// Returns the message's id.
  int publish(const Message& message);
  /// Waits a little for the broker, or until the descriptor `wake` can be read, and does what is
  /// due. Returns the ids that the broker has acknowledged.
  std::vector<int> work(int wake);
  /// So that the will is not published.
  void disconnect();

 private:
  void set_tls();
  void check(int status) const;
  [[nodiscard]] std::string topic_of(const Message& message) const;

  const MqttOptions& options_;
  std::optional<int> answer_;
  std::vector<int> acknowledged_;
  /// The library's first error, which says more than its status does.
  std::string logged_;
  std::unique_ptr<void, void (*)(void*)> client_;
};

}  // namespace foveal::mqtt
