#include "sinks/station_keys.h"

#include <charconv>

#include "core/fail.h"

namespace foveal {
namespace {

bool assign_host(const Entry& entry, ModbusOptions& options) {
  options.host = values::Text::read(entry).value_or("");
  options.host = options.host == "localhost" ? ModbusOptions().host : options.host;
  return options.host.find('/') == std::string::npos && Network::parse(options.host);
}

bool assign_allowed(const Entry& entry, ModbusOptions& options) {
  options.allow.clear();
  for (const std::string& text : values::Texts::read(entry).value_or(std::vector<std::string>())) {
    const std::optional network = Network::parse(text);
    if (!network) {
      return false;
    }
    options.allow.push_back(*network);
  }
  return !options.allow.empty();
}

bool assign_broker(const Entry& entry, MqttOptions& options) {
  if (entry.text.find('@') != std::string::npos) {
    entry.reject("cannot hold a user or a password; put them in the file mqtt.credentials");
  }
  const std::string text = values::Text::read(entry).value_or("");
  Broker& broker = options.broker = {.uses_tls = text.starts_with("mqtts://")};
  if (!broker.uses_tls && !text.starts_with("mqtt://")) {
    return false;
  }
  std::string_view rest = std::string_view(text).substr(text.find("//") + 2);
  rest.remove_suffix(rest.ends_with('/') ? 1 : 0);
  broker.port = broker.uses_tls ? 8883 : 1883;
  if (const std::size_t colon = rest.rfind(':');
      colon != std::string_view::npos && !rest.ends_with(']')) {
    const std::string_view digits = rest.substr(colon + 1);
    std::uint16_t port = 0;
    if (std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), port).ptr !=
            std::to_address(digits.end()) ||
        port == 0) {
      return false;
    }
    broker.port = port;
    rest = rest.substr(0, colon);
  }
  const bool is_v6 = rest.starts_with('[') && rest.ends_with(']');
  broker.host = is_v6 ? rest.substr(1, rest.size() - 2) : rest;
  return !broker.host.empty() &&
         broker.host.find_first_of(is_v6 ? "/? " : "/? :") == std::string::npos;
}

bool assign_topic(const Entry& entry, MqttOptions& options) {
  constexpr std::size_t kLongest = 1'000;
  const std::string& topic = options.topic = values::Text::read(entry).value_or("");
  return !topic.empty() && topic.size() <= kLongest && !topic.starts_with('$') &&
         !topic.ends_with('/') && std::ranges::none_of(topic, [](unsigned char c) {
           return c < ' ' || c == '+' || c == '#';
         });
}

}  // namespace

const Table<ModbusOptions>& modbus_table() {
  using namespace values;
  using M = ModbusOptions;
  using T = Table<M>;
  static const T table({
      T::key<&M::enabled>("modbus.enabled", Flag(),
                          "Be a Modbus TCP server for a PLC. Default: with [modbus]."),
      T::custom<&M::host>("modbus.host", "an IP address", "Where to listen. Default: 127.0.0.1.",
                          assign_host),
      T::key<&M::port>("modbus.port", whole(0, 65'535), "Or 0 for any that is free. Default: 502."),
      T::custom<&M::allow>("modbus.allow", "a list of addresses, such as 10.0.0.5 or 10.0.0.0/24",
                           "The clients that may connect. Needed with a host beyond loopback.",
                           assign_allowed)
          .with(&KeyInfo::takes_names, [](std::string_view) { return true; }),
  });
  return table;
}

const Table<MqttOptions>& mqtt_table() {
  using namespace values;
  using M = MqttOptions;
  using T = Table<M>;
  static const T table({
      T::custom<&M::broker>("mqtt.broker", "mqtt://HOST:PORT, or mqtts:// for TLS",
                            "Publish results, events and health there.", assign_broker)
          .with(&KeyInfo::is_needed, true),
      T::custom<&M::topic>("mqtt.topic", "a topic with no + or #, and no / at its end",
                           "What each topic starts with. Default: foveal.", assign_topic),
      T::key<&M::credentials>("mqtt.credentials", Path(),
                              "A file with the one line USER:PASSWORD."),
      T::key<&M::ca_file>("mqtt.ca_file", Path(),
                          "The authority of the broker's certificate. Default: the system's."),
      T::key<&M::cert_file>("mqtt.cert_file", Path(), "The station's own certificate, as PEM."),
      T::key<&M::key_file>("mqtt.key_file", Path(), "Its key, with no passphrase."),
      T::key<&M::buffer>("mqtt.buffer", whole(1, 1e6),
                         "The most messages that wait for the broker. Default: 10000."),
  });
  return table;
}

const Table<RecordOptions>& record_table() {
  using namespace values;
  using R = RecordOptions;
  using T = Table<R>;
  static const T table({
      T::key<&R::path>("record.path", Path(), "The SQLite file with a row for each part.")
          .with(&KeyInfo::is_needed, true),
      T::key<&R::max_parts>("record.max_parts", whole(1, 1e10),
                            "Beyond so many, the oldest are deleted. Default: 1000000."),
      T::key<&R::max_days>("record.max_days", Number{1e-5, 36'500},
                           "So are those that are older than this."),
  });
  return table;
}

ModbusOptions read_modbus_options(const Entries& entries) {
  Stated<ModbusOptions> stated =
      modbus_table().read(entries, {.enabled = has_table(entries, "modbus")});
  if (stated.enabled && stated.allow.empty() &&
      !Network::parse(stated.host).value_or(Network()).is_loopback()) {
    stated.entry_of(stated.host)
        ->reject("is not loopback, and Modbus has no passwords; name the PLC in modbus.allow");
  }
  return stated;
}

MqttOptions read_mqtt_options(const Entries& entries) {
  Stated<MqttOptions> stated = mqtt_table().read(entries);
  if (has_table(entries, "mqtt") && stated.broker.host.empty()) {
    fail(ErrorCode::bad_recipe, "[mqtt] does not say where to publish; set mqtt.broker");
  }
  for (const Entry* file : {stated.entry_of(stated.ca_file), stated.entry_of(stated.cert_file),
                            stated.entry_of(stated.key_file)}) {
    if (file != nullptr && !stated.broker.uses_tls) {
      file->reject("is for TLS, so mqtt.broker must start with mqtts");
    }
  }
  if (stated.cert_file.empty() != stated.key_file.empty()) {
    fail(ErrorCode::bad_recipe, "mqtt.cert_file and mqtt.key_file go together");
  }
  return stated;
}

RecordOptions read_record_options(const Entries& entries) {
  constexpr std::int64_t kMostInMemory = 10'000;
  if (!has_table(entries, "record")) {
    return {.max_parts = kMostInMemory};
  }
  RecordOptions options = record_table().read(entries);
  if (options.path.empty()) {
    fail(ErrorCode::bad_recipe, "[record] does not say where to keep it; set record.path");
  }
  return options;
}

}  // namespace foveal
