#pragma once

// What a recipe asks of a station.

#include <memory>
#include <string>
#include <vector>

#include "foveal/engine.h"
#include "sinks/station_keys.h"
#include "sources/source_keys.h"

namespace foveal::station {

struct Plan {
  /// Empty for a recipe that is no station.
  std::vector<SourceSettings> sources;
  ModbusOptions modbus;
  MqttOptions mqtt;
  RecordOptions record;
  /// All the keys that a reload cannot change.
  std::string fixed_keys;
};

/// Throws `bad_recipe` for tables that do not go together.
Plan read_plan(const Recipe& recipe);
void require_fit(const Plan& plan, const Description& loaded);

/// For its Engine. A camera has one frame in flight, which should get all the threads it can.
int max_streams_for(const Recipe& recipe);

/// A recipe as it was loaded.
struct Deployment {
  Deployment(Recipe from, std::shared_ptr<Engine> loaded);

  Recipe recipe;
  std::shared_ptr<Engine> engine;
  /// Of its model, and with that of its fallbacks', its later models and its banks.
  std::string digest;
};

}  // namespace foveal::station
