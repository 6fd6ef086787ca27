#pragma once

#include <sched.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// The kernel's numbers of some CPUs, rising.
using Cpus = std::vector<int>;

/// One cpu_set_t holds 1024 CPUs, and the kernel refuses it on a machine that has more.
using CpuMask = std::array<cpu_set_t, 8>;
inline constexpr int kMostCpus = 8 * sizeof(CpuMask);

/// Reads and writes lists such as "0-3,6".
std::optional<Cpus> parse_cpus(std::string_view list);
std::string cpus_text(const Cpus& cpus);

/// This thread's affinity mask, as it was before any Pinning.
Cpus allowed_cpus();

/// Those of `allowed` that are big cores, or all of them if none is. `root` stands for "/".
Cpus big_cpus(const Cpus& allowed, const std::filesystem::path& root);
/// Of the allowed CPUs of this machine.
Cpus big_cpus();

/// Where this thread's work belongs: on the CPUs of its Pinning, or else on the big ones.
Cpus compute_cpus();

/// While it lives, this thread keeps to those of `cpus` that it is allowed. So do the pool's
/// helpers when they work for it, and for good any thread that it starts. With no such CPU it does
/// nothing.
class Pinning {
 public:
  explicit Pinning(const Cpus& cpus);
  Pinning(const Pinning&) = delete;
  Pinning& operator=(const Pinning&) = delete;
  ~Pinning();

  /// The mask that this thread is pinned to, or null.
  static const CpuMask* current();

 private:
  friend Cpus allowed_cpus();

  const Pinning* outer_ = nullptr;
  bool is_active_ = false;
  CpuMask allowed_;
  CpuMask mask_;
};

CpuMask mask_of(const Cpus& cpus);
bool is_same_mask(const CpuMask& one, const CpuMask& other);
/// This thread's, as it is now; CPU 0 if the system does not tell.
CpuMask affinity();
/// Sets this thread's affinity, and returns whether the system let it.
bool keep_to(const CpuMask& mask);

}  // namespace foveal
