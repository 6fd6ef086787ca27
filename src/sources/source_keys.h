#pragma once

// The keys of [[source]].

#include <filesystem>
#include <string>
#include <vector>

#include "io/address.h"
#include "recipe/table.h"

namespace foveal {

enum class TriggerMode { none, hardware, modbus, http };

std::string_view name(TriggerMode mode);

struct SourceSettings {
  enum class Kind { genicam, stream, watched_folder, replay };

  /// Whether the station asks for each frame, which then belongs to that trigger.
  [[nodiscard]] bool takes_triggers() const {
    return trigger == TriggerMode::modbus || trigger == TriggerMode::http;
  }
  [[nodiscard]] bool is_live() const { return kind != Kind::replay; }

  std::string name;

  Address address;
  Kind kind = Kind::replay;
  /// What follows the scheme: a GenICam camera's id, or the folder to watch.
  std::string target;
  TriggerMode trigger = TriggerMode::none;
  /// Each key ends in the feature's name.
  std::vector<Entry> features;
  double delay_ms = 0;
  std::filesystem::path baseline;
  bool reject_on_alarm = true;
};

const Table<SourceSettings>& source_table();

/// In the order in which they were written. Throws `bad_recipe` for keys that do not go together.
std::vector<SourceSettings> read_sources(const Entries& entries);

}  // namespace foveal
