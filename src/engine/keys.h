#pragma once

#include <optional>

#include "foveal/engine.h"
#include "recipe/table.h"

namespace foveal {

/// The recipe's [engine] table, and the keys of [run] that are for the engine and not for a
/// backend.
struct EngineSettings {
  QueueOptions queue;
  double retry_ms = 1'000;
  double max_retry_ms = 60'000;

  double batch_delay_ms = 0;
  std::optional<double> timeout_ms;
  bool share = false;
};

const Table<EngineSettings>& engine_table();

}  // namespace foveal
