// Preloaded, it stands in for the disk under a folder of rejects, and tells of each step that a
// file takes there on standard error.
//
//   STAND_IN_DISK_FAT      it has no files without a name
//   STAND_IN_DISK_KILL=N   the process is killed just before step N
//   STAND_IN_DISK_STUCK=F  no sync ends while the file F exists

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

void step(const char* what, const char* detail = "") {
  static std::atomic<int> count = 0;
  if (const char* fatal = std::getenv("STAND_IN_DISK_KILL");
      fatal != nullptr && std::strtol(fatal, nullptr, 10) == count++) {
    std::raise(SIGKILL);
  }
  std::fprintf(stderr, "disk: %s%s\n", what, detail);
}

const char* extension_of(const char* path) { return std::strrchr(path, '.'); }

}  // namespace

#pragma GCC visibility push(default)

// NOLINTNEXTLINE(modernize-avoid-variadic-functions)
extern "C" int open(const char* file, int oflag, ...) {
  std::va_list rest;
  va_start(rest, oflag);
  const int mode = va_arg(rest, int);
  va_end(rest);
  if ((oflag & O_TMPFILE) == O_TMPFILE && std::getenv("STAND_IN_DISK_FAT") != nullptr) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return syscall(SYS_openat, AT_FDCWD, file, oflag, mode);
}

extern "C" int fsync(int fd) {
  struct stat status{};
  fstat(fd, &status);
  step(S_ISDIR(status.st_mode) ? "sync folder" : "sync file");
  for (const char* stuck = std::getenv("STAND_IN_DISK_STUCK");
       stuck != nullptr && access(stuck, F_OK) == 0;) {
    usleep(2000);
  }
  return syscall(SYS_fsync, fd);
}

extern "C" int linkat(int fromfd, const char* from, int tofd, const char* to, int flags) noexcept {
  step("publish ", extension_of(to));
  return syscall(SYS_linkat, fromfd, from, tofd, to, flags);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int rename(const char* from, const char* to) noexcept {
  step("publish ", extension_of(to));
  return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

#pragma GCC visibility pop
