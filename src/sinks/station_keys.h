#pragma once

// The keys of [modbus], [mqtt] and [record].

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "recipe/table.h"
#include "sinks/network.h"

namespace foveal {

struct ModbusOptions {
  bool enabled = false;
  std::string host = "127.0.0.1";
  int port = 502;
  /// Empty: any client on this machine.
  std::vector<Network> allow;
};

struct Broker {
  /// Empty if there is none.
  std::string host;
  int port = 0;
  bool uses_tls = false;
};

struct MqttOptions {
  Broker broker;
  std::string topic = "foveal";
  std::filesystem::path credentials;
  std::filesystem::path ca_file;
  std::filesystem::path cert_file;
  std::filesystem::path key_file;
  std::size_t buffer = 10'000;
};

struct RecordOptions {
  /// Empty: in memory.
  std::filesystem::path path;
  std::int64_t max_parts = 1'000'000;
  std::optional<double> max_days;
};

const Table<ModbusOptions>& modbus_table();
const Table<MqttOptions>& mqtt_table();
const Table<RecordOptions>& record_table();

// Each throws `bad_recipe` for keys that do not go together.
ModbusOptions read_modbus_options(const Entries& entries);
MqttOptions read_mqtt_options(const Entries& entries);
RecordOptions read_record_options(const Entries& entries);

}  // namespace foveal
