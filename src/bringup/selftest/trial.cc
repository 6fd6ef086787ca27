#include "bringup/selftest/trial.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "bringup/doctor/sysroot.h"
#include "bringup/selftest/conformance.h"
#include "bringup/selftest/kernels.h"
#include "core/errors.h"
#include "io/files.h"
#include "io/json.h"
#include "pipeline/settings.h"
#include "sensors/child.h"

namespace foveal::selftest {
namespace {

/// The answer is a line of JSON for each event, written as the child goes.
void tell(const Json& event) {
  const std::string line = json_text(event) + '\n';
  if (write(kAnswerDescriptor, line.data(), line.size()) < 0) {
    _exit(EXIT_FAILURE);
  }
}

void identify(const std::string& runner, const std::string& device) {
  tell({{"runner", runner}, {"device", device}});
}

bool passes(const std::string& title, const std::function<void()>& check) {
  tell({{"begun", title}});
  const std::optional error = error_of(check);
  tell({{"fault", error ? fmt::format("{} ({})", error->what(), name(error->code())) : ""}});
  return !error;
}

/// `trial` is what was asked for. Null if the child found no device.
std::optional<Trial> ask(Trial trial, const doctor::Strings& request, const Options& options) {
  doctor::Strings command{options.command, "selftest"};
  for (const std::string& word : request) {
    command.insert(command.end(), {"--trial", word});
  }
  const ChildResult child = run_child(command, {}, options.timeout_seconds);
  const doctor::Strings said = doctor::split(child.output, "\r\n");
  const std::string death =
      "it " + child.ending + (said.empty() ? "" : ", after: " + said.back().substr(0, 200));
  for (const std::string& line : doctor::split(child.answer, "\n")) {
    const Json event = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (event.contains("runner")) {
      trial.runner = event["runner"];
      trial.device = event["device"];
    } else if (event.contains("begun")) {
      trial.checks.push_back({event["begun"], death});
    } else if (event.contains("fault") && !trial.checks.empty()) {
      trial.checks.back().fault = event["fault"];
    } else if (event.contains("absent")) {
      return std::nullopt;
    } else if (event.contains("done")) {
      return trial;
    }
  }
  if (trial.checks.empty() || trial.checks.back().fault != death) {
    trial.checks.push_back({"it ends", death});
  }
  return trial;
}

}  // namespace

std::optional<Trial> try_kernels(Device device, const Options& options) {
  return ask({"kernels", name(device)}, {"kernels", name(device)}, options);
}

Trial try_model(const Recipe& keys, const std::string& image, const Options& options) {
  const ScratchFolder scratch;
  const std::filesystem::path file = scratch.path() / "trial.toml";
  keys.save(file);
  const Settings settings = read_settings(keys.keys().main);
  const Trial asked{settings.run.backend, settings.run.device, settings.model.path.filename()};
  doctor::Strings request{"model", file};
  if (!image.empty()) {
    request.push_back(std::filesystem::absolute(image));
  }
  return ask(asked, request, options).value_or(asked);
}

void answer_trial(const std::vector<std::string>& request) {
  // This process has a group of its own, which a Ctrl-C does not reach.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const Checklist list{identify, passes};
  const bool is_kernels = request.at(0) == "kernels";
  const std::optional error = error_of([&] {
    if (is_kernels) {
      return check_kernels(Device::parse(request.at(1)), list);
    }
    const Settings settings = read_settings(Recipe::load(request.at(1)).keys().main);
    check_conformance(settings.model.path, settings.run, request.size() > 2 ? request[2] : "",
                      list);
  });
  if (error && is_kernels && error->code() == ErrorCode::device_missing &&
      Device::parse(request.at(1)).index > 0) {
    tell({{"absent", true}});
  } else if (error) {
    passes("it starts", [&] { throw Error(*error); });
  }
  tell({{"done", true}});
  // Skips the libraries' exit handlers, which are not on trial.
  _exit(EXIT_SUCCESS);
}

}  // namespace foveal::selftest
