#pragma once

// The CPUs and the threads that a recipe gets.

#include <span>
#include <string>

#include "core/cpus.h"
#include "pipeline/settings.h"
#include "recipe/table.h"

namespace foveal {

/// Those for preprocessing or decoding one frame. With several streams, the runtime may be using
/// the spare threads for another.
inline int threads_for_frame(const RunOptions& run) { return run.streams == 1 ? run.threads : 1; }

struct CpuSettings {
  std::string cpus = "big";
};

const Table<CpuSettings>& cpu_table();

/// What `run.cpus` comes to on this machine: the CPUs for a Pinning, which are none where all are
/// alike and wanted. Throws for a CPU that this thread is not allowed.
Cpus cpus_to_pin(const Settings& settings);

/// `run.threads`, or for 0 the budget on those CPUs.
int resolve_threads(const Settings& settings);

/// The part of its threads that `sharing[index]` gets. Where `run.threads` is 0, only those that
/// compute on some of its CPUs count.
int share_of_threads(std::span<const Settings> sharing, std::size_t index);

}  // namespace foveal
