#include "bringup/doctor/doctor.h"

#include <algorithm>
#include <array>
#include <thread>

#include "bringup/doctor/accelerators.h"
#include "bringup/doctor/host.h"
#include "bringup/doctor/libraries.h"
#include "bringup/doctor/packages.h"
#include "core/fail.h"
#include "sensors/monitor.h"

namespace foveal::doctor {
namespace {

/// After the libraries' trials, which would show as load.
sensors::Readings take_readings(const Sysroot& root, const Options& options, const Report& report) {
  const Library* nvml = report.library("nvml");
  sensors::Monitor monitor({.root = options.sysroot,
                            .loads_nvml = nvml != nullptr && nvml->state >= Library::State::loads,
                            .runs_tools = root.is_live(),
                            .patience_ms = 1e3 * std::min(options.timeout_seconds, 10.0)});
  if (root.is_live()) {
    // The CPUs' load is the difference between two counts.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return monitor.read();
}

void note_emulator(Report& report) {
  const Library* qnn = report.library("onnxruntime-qnn");
  if (report.host.architecture == "x86_64" && qnn != nullptr && qnn->chosen() != nullptr) {
    report.findings.push_back({Finding::Severity::note, qnn->name,
                               qnn->title + ": on this CPU the NPU is emulated",
                               "use it to check answers, and measure speed on the board"});
  }
}

}  // namespace

Report diagnose(const Options& options) {
  require(options.timeout_seconds > 0, "the timeout must be more than 0 seconds, not {}",
          options.timeout_seconds);
  const Sysroot root(options.sysroot);
  Report report{.sysroot = options.sysroot};
  Components components;
  examine_host(root, report);
  examine_accelerators(root, report, components);
  examine_libraries(root, options, report, components);
  std::ranges::move(mismatches(components), std::back_inserter(report.findings));
  examine_packages(root, components, report);
  judge_accelerators(report);
  note_emulator(report);
  report.readings = take_readings(root, options, report);
  std::ranges::stable_sort(report.findings, std::greater(), &Finding::severity);
  return report;
}

const LibraryCopy* Library::chosen() const {
  const auto found = std::ranges::find_if(copies, &LibraryCopy::chosen);
  return found != copies.end() ? &*found : nullptr;
}

bool Report::has_problem() const {
  return std::ranges::count(findings, Finding::Severity::problem, &Finding::severity) > 0;
}

const Library* Report::library(std::string_view name) const {
  const auto found = std::ranges::find(libraries, name, &Library::name);
  return found != libraries.end() ? &*found : nullptr;
}

std::string_view name(Accelerator::State state) {
  constexpr std::array kNames = {"absent",    "disabled",   "no-driver", "no-node",
                                 "no-access", "no-runtime", "broken",    "ready"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string_view name(Library::State state) {
  constexpr std::array kNames = {"absent", "broken", "found", "loads", "works"};
  return kNames.at(static_cast<std::size_t>(state));
}

}  // namespace foveal::doctor
