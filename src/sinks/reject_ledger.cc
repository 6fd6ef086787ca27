#include "sinks/reject_ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <sstream>
#include <string_view>
#include <thread>

#include "core/fail.h"
#include "core/stopwatch.h"
#include "io/draft.h"
#include "io/folders.h"

namespace foveal {
namespace {

constexpr std::string_view kLedgerHeading = "foveal rejects 2\n";
/// Always the same, so that a full disk still takes it.
constexpr std::size_t kLedgerSize = 256;

}  // namespace

LedgerLock::LedgerLock(const std::filesystem::path& folder, double patience_ms) {
  const std::filesystem::path path = folder / kRejectsMarker;
  marker_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (marker_.get() < 0 && errno == EACCES) {
    marker_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
    is_read_only_ = true;
    errno = EACCES;
  }
  if (marker_.get() < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  std::filesystem::file_time_type last_sign;
  Clock::time_point seen_at = Clock::now();
  // On a file system with no locks, the one writer that it can have goes on without.
  while (::flock(marker_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    std::error_code gone;
    if (const auto sign = std::filesystem::last_write_time(path, gone); sign != last_sign) {
      last_sign = sign;
      seen_at = Clock::now();
    } else if (ms_between(seen_at, Clock::now()) > patience_ms) {
      fail(ErrorCode::bad_file, "another process holds the lock on {}; `fuser` names it",
           path.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

// A forked child may share the descriptor, so closing it is not enough.
LedgerLock::~LedgerLock() { ::flock(marker_.get(), LOCK_UN); }

std::optional<Ledger> LedgerLock::read() const {
  std::string text(kLedgerSize, ' ');
  if (is_read_only_ || ::pread(marker_.get(), text.data(), text.size(), 0) != std::ssize(text) ||
      !text.starts_with(kLedgerHeading)) {
    return std::nullopt;
  }
  Ledger ledger;
  std::istringstream fields(text.substr(kLedgerHeading.size()));
  fields.imbue(std::locale::classic());
  if (!(fields >> ledger.serial >> ledger.bytes)) {
    return std::nullopt;
  }
  fields >> ledger.unfinished;
  return ledger;
}

void LedgerLock::write(const Ledger& ledger) const {
  if (is_read_only_) {
    return;
  }
  const std::string text =
      fmt::format("{}{} {} {}", kLedgerHeading, ledger.serial, ledger.bytes, ledger.unfinished);
  ::lseek(marker_.get(), 0, SEEK_SET);
  write_all(marker_.get(), bytes_of(fmt::format("{:<{}}\n", text, kLedgerSize - 1)));
}

void LedgerLock::share_like(const std::filesystem::path& folder) const {
  ::fchmod(marker_.get(),
           static_cast<mode_t>(std::filesystem::status(folder).permissions()) & 0666);
}

void LedgerLock::show_life() const { ::futimens(marker_.get(), nullptr); }

}  // namespace foveal
