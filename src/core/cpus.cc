#include "core/cpus.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "core/fail.h"
#include "core/text.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// The little cores begin where a CPU has less than this share of the next faster one. Boost clocks
/// and the RK3588's two big clusters are closer than that, and its little ones run at 0.75 to 0.82.
constexpr double kCapacityStep = 0.7;
constexpr double kClockStep = 0.83;

thread_local const Pinning* innermost_pinning = nullptr;

std::optional<int> cpu_number(std::string_view text) {
  int cpu = -1;
  const char* end = std::from_chars(text.begin(), text.end(), cpu).ptr;
  return end == text.end() && cpu >= 0 && cpu < kMostCpus ? std::optional(cpu) : std::nullopt;
}

/// The CPUs below the first step down in the number that each has in `file`.
std::set<int> slower_by(const fs::path& root, std::string_view file, double step) {
  std::multimap<double, int, std::greater<>> ranking;
  std::error_code absent;
  for (const auto& folder : fs::directory_iterator(root / "sys/devices/system/cpu", absent)) {
    const std::string name = folder.path().filename();
    const std::optional cpu = name.starts_with("cpu") ? cpu_number(name.substr(3)) : std::nullopt;
    if (double speed = 0; cpu && std::ifstream(folder.path() / file) >> speed && speed > 0) {
      ranking.emplace(speed, *cpu);
    }
  }
  std::set<int> slower;
  double faster = 0;
  for (const auto& [speed, cpu] : ranking) {
    if (!slower.empty() || speed < step * faster) {
      slower.insert(cpu);
    }
    faster = speed;
  }
  return slower;
}

std::set<int> little_cpus(const fs::path& root) {
  // A kernel that was not told the capacities gives every CPU the same.
  const std::set<int> little = slower_by(root, "cpu_capacity", kCapacityStep);
  return little.empty() ? slower_by(root, "cpufreq/cpuinfo_max_freq", kClockStep) : little;
}

Cpus without_little(const Cpus& allowed, const std::set<int>& little) {
  Cpus big;
  std::ranges::set_difference(allowed, little, std::back_inserter(big));
  return big.empty() ? allowed : big;
}

int count_of(const CpuMask& mask) { return CPU_COUNT_S(sizeof mask, mask.data()); }

Cpus cpus_in(const CpuMask& mask) {
  Cpus cpus;
  for (int cpu = 0, count = count_of(mask); std::ssize(cpus) < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

}  // namespace

std::optional<Cpus> parse_cpus(std::string_view list) {
  CpuMask mask{};
  for (std::size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const std::string_view range = list.substr(start, end - start);
    const std::optional first = cpu_number(trim(range.substr(0, range.find('-'))));
    const std::optional last = cpu_number(trim(range.substr(range.find('-') + 1)));
    if (!first || !last || *last < *first) {
      return std::nullopt;
    }
    for (int cpu = *first; cpu <= *last; ++cpu) {
      CPU_SET_S(cpu, sizeof mask, mask.data());
    }
  }
  return cpus_in(mask);
}

std::string cpus_text(const Cpus& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) {
      ++last;
    }
    text += fmt::format("{}{}", first > 0 ? "," : "", cpus[first]);
    text += last > first ? fmt::format("-{}", cpus[last]) : "";
  }
  return text;
}

Cpus allowed_cpus() {
  return cpus_in(innermost_pinning != nullptr ? innermost_pinning->allowed_ : affinity());
}

Cpus big_cpus(const Cpus& allowed, const fs::path& root) {
  return without_little(allowed, little_cpus(root));
}

Cpus big_cpus() {
  // Never destroyed, since a thread that was left behind may ask.
  static const auto* const little = new std::set(little_cpus("/"));
  return without_little(allowed_cpus(), *little);
}

Cpus compute_cpus() {
  const CpuMask* pinned = Pinning::current();
  return pinned != nullptr ? cpus_in(*pinned) : big_cpus();
}

CpuMask mask_of(const Cpus& cpus) {
  CpuMask mask{};
  for (const int cpu : cpus) {
    CPU_SET_S(cpu, sizeof mask, mask.data());
  }
  return mask;
}

bool is_same_mask(const CpuMask& one, const CpuMask& other) {
  return std::memcmp(one.data(), other.data(), sizeof one) == 0;
}

CpuMask affinity() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
    CPU_SET_S(0, sizeof mask, mask.data());
  }
  return mask;
}

bool keep_to(const CpuMask& mask) { return sched_setaffinity(0, sizeof mask, mask.data()) == 0; }

Pinning::Pinning(const Cpus& cpus) : outer_(innermost_pinning) {
  if (cpus.empty()) {
    return;
  }
  allowed_ = outer_ != nullptr ? outer_->allowed_ : affinity();
  mask_ = mask_of(cpus);
  CPU_AND_S(sizeof mask_, mask_.data(), mask_.data(), allowed_.data());
  if (count_of(mask_) == 0 || (outer_ != nullptr && is_same_mask(mask_, outer_->mask_))) {
    return;
  }
  if (!keep_to(mask_)) {
    warn_once("pinning", "the system does not let threads keep to the CPUs " + cpus_text(cpus));
    return;
  }
  is_active_ = true;
  innermost_pinning = this;
}

Pinning::~Pinning() {
  if (is_active_) {
    keep_to(outer_ != nullptr ? outer_->mask_ : allowed_);
    innermost_pinning = outer_;
  }
}

const CpuMask* Pinning::current() {
  return innermost_pinning != nullptr ? &innermost_pinning->mask_ : nullptr;
}

}  // namespace foveal
