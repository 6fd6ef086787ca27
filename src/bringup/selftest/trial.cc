#include "bringup/selftest/trial.h"

#include <fmt/format.h>

#include "bringup/doctor/errand.h"
#include "bringup/selftest/conformance.h"
#include "bringup/selftest/kernels.h"
#include "core/errors.h"
#include "io/files.h"
#include "ops/device/queue.h"
#include "pipeline/settings.h"

namespace foveal::selftest {
namespace {

using doctor::tell;

void identify(const std::string& runner, const std::string& device) {
  tell("runner", runner);
  tell("device", device);
}

bool passes(const std::string& title, const std::function<void()>& check) {
  tell("begun", title);
  const std::optional error = error_of(check);
  tell("fault", error ? fmt::format("{} ({})", error->what(), name(error->code())) : "");
  return !error;
}

doctor::Account send_on_trial(const std::vector<std::string>& request, const Options& options) {
  return doctor::send_on(
      {{options.command, "selftest"}, "--trial", request, options.timeout_seconds});
}

/// `trial` is what was asked for.
Trial filled_in(Trial trial, const doctor::Account& account) {
  const std::string death = "it " + account.ending + account.last_words;
  for (const auto& [key, value] : account.findings) {
    if (key == "runner") {
      trial.runner = value;
    } else if (key == "device") {
      trial.device = value;
    } else if (key == "begun") {
      trial.checks.push_back({value, death});
    } else if (key == "fault" && !trial.checks.empty()) {
      trial.checks.back().fault = value;
    }
  }
  if (!account.is_complete && (trial.checks.empty() || trial.checks.back().fault != death)) {
    trial.checks.push_back({"it ends", death});
  }
  return trial;
}

void run_trial(const std::vector<std::string>& request) {
  const Checklist list{identify, passes};
  if (request.at(0) == "kernels") {
    const Device device = Device::parse(request.at(1));
    tell("devices", std::to_string(ops::device::count_devices(device.kind)));
    return check_kernels(device, list);
  }
  const Settings settings = read_settings(Recipe::load(request.at(1)).keys().main);
  check_conformance(settings.model.path, settings.run, request.size() > 2 ? request[2] : "", list);
}

}  // namespace

std::vector<Trial> try_kernels(Device::Kind kind, const Options& options) {
  std::vector<Trial> trials;
  // A child counts the devices, since that starts their driver.
  for (int index = 0, count = 1; index < count; ++index) {
    const std::string device = name(Device{kind, index});
    const doctor::Account account = send_on_trial({"kernels", device}, options);
    trials.push_back(filled_in({"kernels", device}, account));
    for (const auto& [key, value] : account.findings) {
      count = key == "devices" ? std::stoi(value) : count;
    }
  }
  return trials;
}

Trial try_model(const Recipe& keys, const std::string& image, const Options& options) {
  const ScratchFolder scratch;
  const std::filesystem::path file = scratch.path() / "trial.toml";
  keys.save(file);
  const Settings settings = read_settings(keys.keys().main);
  const Trial asked{settings.run.backend, settings.run.device, settings.model.path.filename()};
  std::vector<std::string> request{"model", file};
  if (!image.empty()) {
    request.push_back(std::filesystem::absolute(image));
  }
  return filled_in(asked, send_on_trial(request, options));
}

void answer_trial(const std::vector<std::string>& request) {
  doctor::carry_out([&] {
    if (const std::optional error = error_of([&] { run_trial(request); })) {
      passes("it starts", [&] { throw Error(*error); });
    }
  });
}

}  // namespace foveal::selftest
