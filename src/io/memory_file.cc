#include "io/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/fail.h"

namespace foveal {

MemoryFile::MemoryFile(std::string_view contents) {
  const int first = memfd_create("foveal", MFD_CLOEXEC);
  descriptor_ = first < 0 ? first : fcntl(first, F_DUPFD_CLOEXEC, kLowestDescriptor);
  const bool made = descriptor_ >= 0 &&
                    write(descriptor_, contents.data(), contents.size()) == std::ssize(contents);
  const int error = errno;
  close(first);
  if (!made) {
    close(descriptor_);
    fail(ErrorCode::runtime_failed, "cannot make a file in memory: {}",
         std::generic_category().message(error));
  }
}

MemoryFile::~MemoryFile() { close(descriptor_); }

std::string MemoryFile::tail() const {
  std::string bytes(std::size_t{64} << 10, '\0');
  const off_t start = std::max<off_t>(0, lseek(descriptor_, 0, SEEK_END) - std::ssize(bytes));
  bytes.resize(std::max<ssize_t>(0, pread(descriptor_, bytes.data(), bytes.size(), start)));
  return bytes;
}

}  // namespace foveal
