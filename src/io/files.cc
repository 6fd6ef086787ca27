#include "io/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <optional>
#include <system_error>

#include "core/fail.h"
#include "core/memory.h"
#include "core/text.h"
#include "io/address.h"
#include "io/bytes.h"
#include "io/draft.h"
#include "io/unicode.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// Smaller files are copied, since a mapped file that another process shortens raises SIGBUS.
constexpr std::size_t kSmallestMapping = std::size_t{256} << 20;

[[noreturn]] void fail_to_read(ErrorCode code, std::string_view name) {
  const std::error_code cause(errno, std::generic_category());
  throw Error(code, fmt::format("{}: cannot be read: {}", name, cause.message()), cause.value());
}

void write_to_device(const fs::path& path, Bytes bytes) {
  const Descriptor device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (device.get() < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  write_all(device.get(), bytes);
}

/// N for /dev/fd/N. The file behind it may be a regular one, which the shell has opened for us.
std::optional<int> own_descriptor(const fs::path& path) {
  const std::string name = path.filename();
  int number = 0;
  std::error_code absent;
  if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc() &&
      fs::equivalent(path.parent_path(), "/proc/self/fd", absent)) {
    return number;
  }
  return std::nullopt;
}

void replace(const fs::path& path, const fs::file_status& old, Bytes bytes, Readers readers) {
  if (path.has_parent_path()) {
    fs::create_directories(path.parent_path());
  }
  Draft draft(path.parent_path(), bytes);
  if (fs::exists(old)) {
    draft.set_permissions(old.permissions());
    // A power cut must not cost the old file as well as the new one.
    draft.sync();
  } else if (readers == Readers::owner) {
    draft.set_permissions(fs::perms::owner_read | fs::perms::owner_write);
  }
  draft.publish(path);
}

void write_to(const fs::path& path, Bytes bytes, Readers readers) {
  // This throws on a loop of links, so the recursion below ends.
  const fs::file_status status = fs::status(path);
  if (const std::optional<int> descriptor = own_descriptor(path)) {
    write_all(*descriptor, bytes);
  } else if (fs::is_symlink(path)) {
    write_to(path.parent_path() / fs::read_symlink(path), bytes, readers);
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    write_to_device(path, bytes);
  } else {
    replace(path, status, bytes, readers);
  }
}

}  // namespace

std::string input_name(const fs::path& path) {
  return path == "-" ? "standard input" : Address(path).shown();
}

Error placed(const Error& error, std::string_view name, std::string_view place) {
  if (error.code() != ErrorCode::bad_image ||
      std::string_view(error.what()).starts_with(fmt::format("{}: ", name))) {
    return error;
  }
  return {error.code(), fmt::format("{}: {}", place, error.what())};
}

InputFile::InputFile(const fs::path& path, ErrorCode code)
    : name_(input_name(path)),
      code_(code),
      descriptor_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    fail_to_read(code_, name_);
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

std::size_t InputFile::read(std::span<std::uint8_t> buffer) {
  std::size_t filled = 0;
  for (std::size_t count = 1; count > 0 && filled < buffer.size(); filled += count) {
    count = read_some(buffer.subspan(filled));
  }
  return filled;
}

std::size_t InputFile::read_some(std::span<std::uint8_t> buffer) {
  for (;;) {
    if (const ssize_t count = ::read(descriptor_, buffer.data(), buffer.size()); count >= 0) {
      return count;
    }
    if (errno != EINTR) {
      fail_to_read(code_, name_);
    }
  }
}

bool InputFile::is_regular() const {
  struct stat status{};
  return ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
}

Bytes InputFile::whole(Bytes head) {
  struct stat status{};
  const std::size_t size = ::fstat(descriptor_, &status) == 0 ? status.st_size : 0;
  if (size >= kSmallestMapping && ::lseek(descriptor_, 0, SEEK_CUR) == std::ssize(head)) {
    void* mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (mapping != MAP_FAILED) {
      contents_ = {mapping, [size](void* start) { ::munmap(start, size); }};
      return {static_cast<const std::uint8_t*>(mapping), size};
    }
  }
  // A pipe has no size, and a file may be growing: only a short read shows the end.
  Bytes known = head;
  for (std::size_t capacity = std::max(size, head.size()) + 4096;; capacity *= 2) {
    std::shared_ptr<void> storage = allocate_shared_bytes(capacity);
    const std::span buffer(static_cast<std::uint8_t*>(storage.get()), capacity);
    std::ranges::copy(known, buffer.begin());
    contents_ = std::move(storage);
    known = buffer.first(known.size() + read(buffer.subspan(known.size())));
    if (known.size() < capacity) {
      return known;
    }
  }
}

ScratchFolder::ScratchFolder() {
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "foveal-XXXXXX";
  if (error || ::mkdtemp(name.data()) == nullptr) {
    fail(ErrorCode::bad_file,
         "no temporary folder can be made; set TMPDIR to one that can be written");
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::uint8_t> read_file(const fs::path& path, ErrorCode code) {
  InputFile file(path, code);
  const Bytes bytes = file.whole();
  return {bytes.begin(), bytes.end()};
}

std::string read_text(const fs::path& path, ErrorCode code) {
  InputFile file(path, code);
  const std::string_view bytes = text_of(file.whole());
  if (const std::optional line = first_foreign_line(bytes)) {
    fail(code,
         "{}: line {}: this is not UTF-8 text; save the file as UTF-8, or convert it with `iconv "
         "-f ENCODING -t UTF-8 '{}'`, where ENCODING is its present one, such as UTF-16, "
         "SHIFT_JIS, GBK or WINDOWS-1252",
         file.name(), *line, path.native());
  }
  return normalize_text(bytes);
}

void require_output(const fs::path& path, std::string_view extension) {
  require(lowercase(path.extension().native()) == extension, "the output must end in {}: {}",
          extension, path.native());
  std::error_code absent;
  fs::path folder = fs::absolute(path).parent_path();
  while (!fs::exists(folder, absent) && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  if (fs::is_directory(path, absent) || ::access((folder / ".").c_str(), W_OK) != 0) {
    fail(ErrorCode::bad_file, "{}: cannot be written: {}", path.native(),
         std::generic_category().message(fs::is_directory(path, absent) ? EISDIR : errno));
  }
}

void refuse_to_overwrite(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    std::error_code absent;
    require(!fs::equivalent(input, output, absent),
            "writing {} would overwrite the input {}; choose another name", output.native(),
            input.native());
  }
}

void write_file(const fs::path& path, Bytes bytes, Readers readers) {
  try {
    write_to(path, bytes, readers);
  } catch (const std::system_error& error) {
    fail(ErrorCode::bad_file, "{}: cannot be written: {}", path.native(), error.code().message());
  }
}

}  // namespace foveal
