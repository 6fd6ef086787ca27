#include "sensors/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>

#include "core/fail.h"
#include "core/stopwatch.h"

namespace foveal {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t spawn(std::vector<std::string>& command, std::vector<std::string>& variables,
            const MemoryFile& output, const MemoryFile& answer) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, answer.descriptor(), kAnswerDescriptor);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawn(&child, command.front().c_str(), &files, &attributes,
                                pointers_to(command).data(), pointers_to(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    fail(ErrorCode::runtime_failed, "cannot start {}: {}", command.front(),
         std::generic_category().message(error));
  }
  return child;
}

/// How it ended, or nothing if it still runs.
std::optional<std::string> wait_for(pid_t child, double seconds) {
  Stopwatch stopwatch;
  double waited_ms = 0;
  while (waited_ms < seconds * 1000) {
    int status = 0;
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended < 0) {
      // A caller that ignores SIGCHLD gets no status.
      return "ended the process";
    }
    if (ended > 0) {
      return WIFSIGNALED(status)
                 ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                 : fmt::format("ended the process with status {}", WEXITSTATUS(status));
    }
    usleep(2000);
    waited_ms += stopwatch.lap();
  }
  return std::nullopt;
}

}  // namespace

ChildResult run_child(std::vector<std::string> command, std::vector<std::string> variables,
                      double seconds) {
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  const MemoryFile output;
  const MemoryFile answer;
  const pid_t child = spawn(command, variables, output, answer);
  const std::optional<std::string> ending = wait_for(child, seconds);
  pid_t survivor = 0;
  if (!ending) {
    kill(-child, SIGKILL);
    // One that is stuck inside a driver does not die even of that.
    survivor = wait_for(child, 2) ? 0 : child;
  }
  return {answer.tail(), output.tail(), ending.value_or(fmt::format("hung for {} s", seconds)),
          survivor};
}

}  // namespace foveal
