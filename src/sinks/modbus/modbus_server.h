#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "core/descriptor.h"

#include "core/stopwatch.h"
#include "io/bytes.h"
#include "sinks/modbus/handshake.h"
#include "sinks/modbus/modbus_api.h"
#include "sinks/station_keys.h"

namespace foveal::modbus {

/// What the input registers show of a source, beside its results.
struct Readings {
  std::uint16_t heartbeat = 0;
  bool is_ready = false;
  /// A bit for each.
  std::uint16_t alarms = 0;
  /// Parts, OK, NG, not judged, and triggers while not ready.
  std::array<std::uint64_t, 5> counters{};
};

/// One source, as a hundred registers of each kind.
struct Block {
  Handshake* results = nullptr;
  std::function<Readings()> read;
  /// Empty unless the PLC triggers it. No register is read meanwhile.
  std::function<void(std::uint16_t)> trigger;
};

/// Answers PLCs, each on a thread of its own and one request at a time.
class Server {
 public:
  /// Takes the port.
  explicit Server(ModbusOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() { close(); }

  /// What the blocks refer to must outlive this.
  void start(std::vector<Block> blocks);
  /// Hangs up on all its clients.
  void close();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::size_t clients() const { return client_count_; }
  /// Connections from addresses that are not allowed.
  [[nodiscard]] std::uint64_t refused() const { return refused_; }

 private:
  struct Client {
    Descriptor socket;
    std::string address;
    std::atomic<Clock::time_point> heard_at = Clock::now();
    std::atomic<bool> has_left = false;
    std::thread thread;
  };
  using Registers = std::vector<std::uint16_t>;

  void keep_accepting();
  void admit(Descriptor socket, std::string address);
  void dismiss(std::list<Client>::iterator client);
  void converse(Client& client);
  /// Carries out a request, from its function code on. It fills what the reply is to show.
  Refusal obey(const Client& client, Bytes request, Registers& shown);
  Refusal write(const Client& client, std::size_t first, Bytes values);
  void read_inputs(const Client& client, std::size_t first, std::size_t count, Registers& shown);

  const ModbusOptions options_;
  Descriptor listener_;
  int port_ = 0;
  std::vector<Block> blocks_;

  std::mutex mutex_;
  Registers holding_;

  /// Only for the thread that accepts.
  std::list<Client> clients_;
  std::atomic<std::size_t> client_count_ = 0;
  std::atomic<std::uint64_t> refused_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::thread accepting_;
};

}  // namespace foveal::modbus
