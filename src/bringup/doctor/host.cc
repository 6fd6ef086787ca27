#include "bringup/doctor/host.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "bringup/doctor/elf.h"
#include "core/cgroup.h"
#include "core/cpus.h"
#include "core/fail.h"
#include "core/threads.h"
#include "foveal/simd.h"

namespace foveal::doctor {
namespace {

/// By the "CPU implementer" and the "CPU part" of /proc/cpuinfo, which has no names on Arm.
constexpr std::array kArmCores = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"0x41 0xc07", "Cortex-A7"},
    {"0x41 0xd03", "Cortex-A53"},
    {"0x41 0xd04", "Cortex-A35"},
    {"0x41 0xd05", "Cortex-A55"},
    {"0x41 0xd07", "Cortex-A57"},
    {"0x41 0xd08", "Cortex-A72"},
    {"0x41 0xd09", "Cortex-A73"},
    {"0x41 0xd0b", "Cortex-A76"},
    {"0x41 0xd0c", "Neoverse-N1"},
    {"0x41 0xd41", "Cortex-A78"},
    {"0x41 0xd42", "Cortex-A78AE"},
    {"0x48 0xd01", "Kunpeng 920"},
});

constexpr std::array kFeatures = {"avx2",     "avx_vnni", "avx512f", "avx512_vnni",
                                  "amx_int8", "neon",     "asimd",   "asimdhp",
                                  "asimddp",  "i8mm",     "sve",     "sve2"};

template <class Number>
std::optional<Number> leading_number(std::string_view text) {
  Number number = 0;
  const bool read = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return read && number >= 0 ? std::optional(number) : std::nullopt;
}

/// How many CPUs a list such as "0-3,6" has.
std::optional<int> count_cpus(const std::string& list) {
  const std::optional<Cpus> cpus = parse_cpus(list);
  return cpus ? std::optional(static_cast<int>(cpus->size())) : std::nullopt;
}

/// That of the programs, which under a 64-bit kernel may still be 32-bit.
std::string architecture_of(const Sysroot& root) {
  Strings programs{"/usr/bin/env", "/bin/sh", "/sbin/init"};
  if (root.is_live()) {
    programs.insert(programs.begin(), "/proc/self/exe");
  }
  for (const std::string& program : programs) {
    if (const Elf elf = read_elf(root.locate(program)); !elf.architecture.empty()) {
      return elf.architecture;
    }
  }
  const std::string machine = root.value("/proc/sys/kernel/arch");
  return machine.starts_with("armv") ? "arm" : machine;
}

void read_cpus(const Sysroot& root, Host& host) {
  const std::string info = root.read("/proc/cpuinfo");
  Strings cores;
  std::string implementer;
  int listed = 0;
  for (const std::string& line : split(info, "\n")) {
    listed += field(line, "processor").empty() ? 0 : 1;
    if (line.starts_with("CPU implementer")) {
      implementer = field(line, "CPU implementer");
    } else if (line.starts_with("CPU part")) {
      const std::string id = fmt::format("{} {}", implementer, field(line, "CPU part"));
      const auto* known =
          std::ranges::find(kArmCores, id, [](const auto& core) { return core.first; });
      add_once(cores, known != kArmCores.end() ? std::string(known->second) : "Arm core " + id);
    }
  }
  host.cpu = cores.empty() ? field(info, "model name") : join(cores, " + ");
  const Strings flags = split(field(info, "flags") + " " + field(info, "Features"), " ");
  std::ranges::copy_if(kFeatures, std::back_inserter(host.features),
                       [&](const char* feature) { return contains(flags, feature); });
  host.cpus = count_cpus(root.value("/sys/devices/system/cpu/online"));
  if (!host.cpus && listed > 0) {
    host.cpus = listed;
  }
}

std::optional<int> budget_in_tree(const Sysroot& root, std::optional<int> cpus) {
  const auto allowed = count_cpus(field(root.read("/proc/self/status"), "Cpus_allowed_list"));
  const std::optional<int> usable = allowed ? allowed : cpus;
  if (!usable || root.read("/proc/self/cgroup").empty()) {
    return usable;
  }
  return std::min<std::int64_t>(*usable, cgroup_cpu_quota(root.locate("/")).value_or(*usable));
}

void read_big_cpus(const Sysroot& root, Host& host) {
  const std::optional<Cpus> own =
      parse_cpus(field(root.read("/proc/self/status"), "Cpus_allowed_list"));
  const Cpus described =
      own.value_or(parse_cpus(root.value("/sys/devices/system/cpu/online")).value_or(Cpus()));
  const Cpus allowed = root.is_live() ? allowed_cpus() : described;
  if (const Cpus big = big_cpus(allowed, root.locate("/")); big != allowed) {
    host.big_cpus = cpus_text(big);
    host.thread_budget =
        std::min(host.thread_budget.value_or(kMostCpus), static_cast<int>(big.size()));
  }
}

void read_governors(const Sysroot& root, Report& report) {
  bool held_down = false;
  for (const std::string& folder : root.glob("/sys/devices/system/cpu/cpu[0-9]*/cpufreq")) {
    const std::string governor = root.value(folder + "/scaling_governor");
    const std::string driver = root.value(folder + "/scaling_driver");
    add_once(report.host.governors, governor);
    // With these two drivers, "powersave" follows the load.
    held_down |= governor == "powersave" && driver != "intel_pstate" && driver != "amd-pstate-epp";
  }
  if (held_down) {
    report.findings.push_back({Finding::Severity::note, "host",
                               "the powersave governor holds the CPU at its lowest clock",
                               "run `cpupower frequency-set -g performance` as root"});
  }
}

void read_memory(const Sysroot& root, Host& host) {
  const std::string info = root.read("/proc/meminfo");
  const auto bytes = [&](std::string_view key) -> std::optional<std::int64_t> {
    const auto kibibytes = leading_number<std::int64_t>(field(info, key));
    return kibibytes && *kibibytes < INT64_MAX / 1024 ? std::optional(*kibibytes * 1024)
                                                      : std::nullopt;
  };
  host.memory = bytes("MemTotal");
  host.memory_available = bytes("MemAvailable");

  Strings limits{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
  std::string group = "/sys/fs/cgroup";
  // The line of version 2 is "0::/path/of/the/group".
  for (const std::string& part : split(field(root.read("/proc/self/cgroup"), "0"), ":/")) {
    limits.push_back(group.append("/").append(part) + "/memory.max");
  }
  for (const std::string& file : limits) {
    const auto limit = leading_number<std::int64_t>(root.value(file));
    if (limit && *limit < host.memory_limit.value_or(host.memory.value_or(0))) {
      host.memory_limit = limit;
    }
  }
}

}  // namespace

std::string device_tree(const Sysroot& root) {
  const std::string linked = root.resolve("/proc/device-tree");
  return linked.empty() ? root.resolve("/sys/firmware/devicetree/base") : linked;
}

void examine_host(const Sysroot& root, Report& report) {
  Host& host = report.host;
  const std::string tree = device_tree(root);
  host.board = root.value(tree.empty() ? "/sys/class/dmi/id/product_name" : tree + "/model");
  host.system = field(root.read("/etc/os-release"), "PRETTY_NAME");
  host.kernel = root.value("/proc/sys/kernel/osrelease");
  host.architecture = architecture_of(root);
  read_cpus(root, host);
  host.simd = root.is_live() ? simd_target() : "";
  host.thread_budget = root.is_live() ? thread_budget() : budget_in_tree(root, host.cpus);
  read_big_cpus(root, host);
  read_governors(root, report);
  read_memory(root, host);
}

}  // namespace foveal::doctor
