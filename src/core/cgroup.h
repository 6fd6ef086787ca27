#pragma once

// The tightest limits on this process's cgroup and its parents. `root` stands for "/".

#include <cstdint>
#include <filesystem>
#include <optional>

namespace foveal {

/// In CPUs, rounded up.
std::optional<std::int64_t> cgroup_cpu_quota(const std::filesystem::path& root);

/// In bytes.
std::optional<std::int64_t> cgroup_memory_limit(const std::filesystem::path& root);

}  // namespace foveal
