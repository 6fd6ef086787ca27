#include "bringup/doctor/errand.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "bringup/doctor/sysroot.h"
#include "core/shared_library.h"
#include "sensors/child.h"

namespace foveal::doctor {

Account send_on(const Errand& errand) {
  Strings command = errand.command;
  for (const std::string& word : errand.request) {
    command.insert(command.end(), {errand.flag, word});
  }
  Strings packages;
  std::ranges::copy(package_path(), std::back_inserter(packages));
  const ChildResult child =
      run_child(command, {"FOVEAL_PACKAGE_PATH=" + join(packages, ":"), "ORT_DISABLE_TELEMETRY=1"},
                errand.timeout_seconds);

  Account account{.ending = child.ending};
  for (const std::string& record : split(child.answer, std::string_view("\0", 1))) {
    const std::size_t sign = record.find('=');
    account.findings.push_back({record.substr(0, sign), record.substr(sign + 1)});
  }
  account.is_complete = std::ranges::count(account.findings, "done", &Account::Finding::key) > 0;
  if (const Strings lines = split(child.output, "\r\n"); !lines.empty()) {
    account.last_words = ", after: " + lines.back().substr(0, 200);
  }
  return account;
}

void carry_out(const std::function<void()>& work) {
  // This process has a group of its own, which a Ctrl-C does not reach.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  work();
  tell("done", "");
  // Skips the libraries' exit handlers, which are not on trial.
  _exit(EXIT_SUCCESS);
}

void tell(std::string_view key, std::string_view value) {
  const std::string record = fmt::format("{}={}{}", key, value, '\0');
  if (write(kAnswerDescriptor, record.data(), record.size()) < 0) {
    _exit(EXIT_FAILURE);
  }
}

}  // namespace foveal::doctor
