#include "sinks/reject_folder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <ctime>
#include <optional>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/text.h"
#include "io/draft.h"
#include "io/folders.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

constexpr double kPatienceAtStartMs = 5'000;
/// Another writer's sync may take seconds on an SD card.
constexpr double kPatienceMs = 15'000;
/// After one wait in vain, so that the rejects behind it do not each wait as long.
constexpr double kShortPatienceMs = 20;
/// Of a full folder, this much is freed at once.
constexpr double kSlack = 0.01;
/// Files take whole blocks.
constexpr std::size_t kBlockAllowance = 16 << 10;
constexpr std::size_t kFilesForEachSignOfLife = 256;

bool is_disk_full(const std::system_error& error) {
  return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

/// `start`, and the FNV-1a hash of it and of the image's extension.
std::string sealed_stem(std::string_view start, std::string_view extension) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : fmt::format("{}{}", start, extension)) {
    hash = (hash ^ byte) * 16777619;
  }
  return fmt::format("{}-{:08x}", start, hash);
}

std::string_view stem_in(std::string_view name) { return name.substr(0, name.rfind('.')); }

bool is_reject_name(std::string_view name) {
  const std::string_view stem = stem_in(name);
  const std::string_view own = name.substr(stem.size());
  return std::ranges::any_of(std::array{".png", ".jpg"}, [&](std::string_view extension) {
    return (own == extension || own == ".json") &&
           sealed_stem(stem.substr(0, stem.rfind('-')), extension) == stem;
  });
}

std::string name_start(std::uint64_t serial, std::chrono::system_clock::time_point time,
                       std::string_view title) {
  constexpr std::size_t kLongestTitle = 60;
  std::string safe(title.substr(0, kLongestTitle));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm utc{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&seconds, &utc));
  return fmt::format("{:010}-{}-{}", serial, stamp.data(), safe.empty() ? "frame" : safe);
}

std::string json_name(std::string_view image) { return std::string(stem_in(image)) + ".json"; }

}  // namespace

RejectFolder::RejectFolder(const fs::path& path, double quota_bytes)
    : path_(fs::absolute(path)), quota_bytes_(quota_bytes) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) {
    fail(ErrorCode::bad_file, "rejects.folder {} cannot be made: {}", path.string(),
         error.message());
  }
  // The marker would hide them from a run over the folder above.
  if (!fs::exists(path_ / kRejectsMarker, error) && ::access(path_.c_str(), R_OK) == 0) {
    for (const fs::path file : list_folder(path_).files) {
      if (fs::is_regular_file(file, error) && !is_reject_name(file.filename().native())) {
        fail(ErrorCode::bad_recipe,
             "rejects.folder {} holds other images, such as {}; choose a folder of its own",
             path.string(), file.filename().string());
      }
    }
  }
  try {
    with_ledger(kPatienceAtStartMs, [this](const LedgerLock& lock, const Ledger& ledger) {
      lock.share_like(path_);
      lock.write(ledger);
    });
  } catch (const Error& fault) {
    warn(fmt::format("rejects cannot be saved for now: {}", fault.what()));
  }
}

bool RejectFolder::holds(const fs::path& file) const {
  std::error_code absent;
  return is_reject_name(file.filename().native()) &&
         fs::equivalent(file, path_ / file.filename(), absent);
}

void RejectFolder::with_ledger(double patience_ms,
                               const std::function<void(const LedgerLock&, Ledger&)>& work) {
  try {
    fs::create_directories(path_);
    const LedgerLock lock(path_, patience_ms);
    const std::optional stored = lock.read();
    Ledger ledger = stored.value_or(Ledger());
    // A result is published before its image, so this one was never reported as saved.
    if (const std::string name = fs::path(std::exchange(ledger.unfinished, "")).filename();
        is_reject_name(name) && !fs::exists(path_ / name)) {
      fs::remove(path_ / json_name(name));
      is_surveyed_ = false;
    }
    if (!stored || !is_surveyed_) {
      survey(lock, ledger);
      is_surveyed_ = true;
    }
    work(lock, ledger);
  } catch (const std::system_error& error) {
    fail(ErrorCode::bad_file, "{} cannot be written: {}", path_.string(), error.code().message());
  }
}

void RejectFolder::survey(const LedgerLock& lock, Ledger& ledger) {
  std::vector<Stored> files;
  ledger.bytes = 0;
  for (std::size_t seen = 0; const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    std::string name = entry.path().filename();
    std::error_code gone;
    if (is_hidden_draft(name)) {
      fs::remove(entry.path(), gone);
    } else if (is_reject_name(name) && !entry.is_symlink(gone)) {
      if (const std::uintmax_t bytes = entry.file_size(gone); !gone) {
        files.push_back({std::move(name), bytes});
        ledger.bytes += bytes;
      }
    }
    if (++seen % kFilesForEachSignOfLife == 0) {
      lock.show_life();
    }
  }
  // Serial numbers keep the order where the clock is set back.
  std::ranges::sort(files, {}, &Stored::name);
  if (std::uint64_t newest = 0; !files.empty()) {
    const std::string& name = files.back().name;
    std::from_chars(name.data(), name.data() + name.size(), newest);
    ledger.serial = std::max(ledger.serial, newest);
  }
  auto end =
      files.begin() + std::min<std::ptrdiff_t>(std::ssize(files), 2 * kSlack * files.size() + 64);
  while (end != files.end() && stem_in(end->name) == stem_in(std::prev(end)->name)) {
    ++end;
  }
  oldest_.assign(files.begin(), end);
}

std::uintmax_t RejectFolder::size_of_oldest() const {
  const bool is_pair = oldest_.size() > 1 && stem_in(oldest_[0].name) == stem_in(oldest_[1].name);
  return oldest_[0].bytes + (is_pair ? oldest_[1].bytes : 0);
}

void RejectFolder::delete_oldest(Ledger& ledger) {
  const std::string stem(stem_in(oldest_.front().name));
  for (; !oldest_.empty() && stem_in(oldest_.front().name) == stem; oldest_.pop_front()) {
    if (fs::remove(path_ / oldest_.front().name)) {
      ledger.bytes -= std::min<std::uint64_t>(ledger.bytes, oldest_.front().bytes);
    }
  }
}

void RejectFolder::keep_quota(std::size_t bytes, const LedgerLock& lock, Ledger& ledger) {
  const double most = quota_bytes_ - bytes;
  while (ledger.bytes > most) {
    // Files may have been taken away, and then none need go.
    survey(lock, ledger);
    while (!oldest_.empty() &&
           (ledger.bytes > most || ledger.bytes >= (1 - kSlack) * most + size_of_oldest())) {
      delete_oldest(ledger);
      lock.show_life();
    }
  }
}

void RejectFolder::write_pair(const std::string& name, Bytes image, Bytes json,
                              const LedgerLock& lock, Ledger& ledger) const {
  // The ledger goes first, so that a writer's death can only leave it too high.
  const std::uint64_t bytes = ledger.bytes + image.size() + json.size();
  lock.write({ledger.serial, bytes, name});
  try {
    Draft picture(path_, image);
    Draft result(path_, json);
    picture.sync();
    result.sync();
    result.publish(path_ / json_name(name));
    picture.publish(path_ / name);
    sync_folder(path_);
  } catch (const std::system_error&) {
    ::unlink((path_ / name).c_str());
    ::unlink((path_ / json_name(name)).c_str());
    lock.write(ledger);
    throw;
  }
  ledger.bytes = bytes;
  lock.write(ledger);
}

bool RejectFolder::give_way(std::size_t bytes, Ledger& ledger) {
  if (oldest_.empty() || ledger.bytes + fs::space(path_).available < bytes) {
    return false;
  }
  warn_once("full " + path_.string(),
            fmt::format("the disk of {} is full, so the oldest rejects give way before their "
                        "quota is reached",
                        path_.string()));
  delete_oldest(ledger);
  return true;
}

void RejectFolder::write_giving_way(const std::string& name, Bytes image, Bytes json,
                                    const LedgerLock& lock, Ledger& ledger) {
  const std::size_t bytes = image.size() + json.size();
  // One at a time, since whatever else fills the disk would take any surplus.
  for (double freed = 0;;) {
    try {
      write_pair(name, image, json, lock, ledger);
      break;
    } catch (const std::system_error& error) {
      gave_way_in_vain_ |= freed > bytes + kBlockAllowance;
      if (!is_disk_full(error) || gave_way_in_vain_) {
        throw;
      }
      if (oldest_.empty()) {
        survey(lock, ledger);
      }
      const double before = ledger.bytes;
      if (!give_way(bytes, ledger)) {
        throw;
      }
      freed += before - ledger.bytes;
    }
  }
  gave_way_in_vain_ = false;
}

std::string RejectFolder::add(std::string_view title, std::chrono::system_clock::time_point time,
                              std::string_view extension, Bytes image,
                              const std::function<std::string(const std::string&)>& json_for) {
  std::string name;
  const double patience_ms = std::exchange(was_locked_out_, true) ? kShortPatienceMs : kPatienceMs;
  with_ledger(patience_ms, [&](const LedgerLock& lock, Ledger& ledger) {
    was_locked_out_ = false;
    name = sealed_stem(name_start(++ledger.serial, time, title), extension) += extension;
    const std::string json = json_for(name);
    const std::size_t bytes = image.size() + json.size();
    if (bytes > quota_bytes_) {
      fail(ErrorCode::bad_file, "one takes {}, which is more than rejects.quota_mb",
           size_text(bytes));
    }
    keep_quota(bytes, lock, ledger);
    write_giving_way(name, image, bytes_of(json), lock, ledger);
  });
  return name;
}

}  // namespace foveal
