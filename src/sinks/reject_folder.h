#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "io/bytes.h"
#include "sinks/reject_ledger.h"

namespace foveal {

/// A folder of images with their results, which stays under a quota by deleting the oldest.
///
/// A name starts with a serial number and ends in a checksum of itself, and no other file is
/// counted or deleted. Any number of these, in any processes, may share a folder.
///
/// The folder is listed at the start, and then only when it is full and a hundredth of it has
/// been replaced. So listing costs each reject the same in a folder of any size.
class RejectFolder {
 public:
  /// Makes the folder. Throws if it cannot, or if that is a folder of other images.
  RejectFolder(const std::filesystem::path& path, double quota_bytes);

  /// Whether this is one of its files. Any thread may ask.
  [[nodiscard]] bool holds(const std::filesystem::path& file) const;

  /// Writes and syncs both files or, with an exception, neither, and returns the image's name.
  /// `title` may be any text, `extension` is ".png" or ".jpg", and `json_for` gets that name. For
  /// one thread.
  std::string add(std::string_view title, std::chrono::system_clock::time_point time,
                  std::string_view extension, Bytes image,
                  const std::function<std::string(const std::string&)>& json_for);

 private:
  struct Stored {
    std::string name;
    std::uintmax_t bytes;
  };

  /// Calls `work` under the lock, with a ledger that holds.
  void with_ledger(double patience_ms, const std::function<void(const LedgerLock&, Ledger&)>& work);
  /// Fills `oldest_`, corrects the ledger, and sweeps away what a killed writer has left.
  void survey(const LedgerLock& lock, Ledger& ledger);
  /// The first of `oldest_`, with its result.
  [[nodiscard]] std::uintmax_t size_of_oldest() const;
  void delete_oldest(Ledger& ledger);
  void keep_quota(std::size_t bytes, const LedgerLock& lock, Ledger& ledger);
  void write_pair(const std::string& name, Bytes image, Bytes json, const LedgerLock& lock,
                  Ledger& ledger) const;
  void write_giving_way(const std::string& name, Bytes image, Bytes json, const LedgerLock& lock,
                        Ledger& ledger);
  /// For a full disk, deletes one reject, unless that would be of no use for so many bytes.
  bool give_way(std::size_t bytes, Ledger& ledger);

  std::filesystem::path path_;
  double quota_bytes_;
  /// Some hundredths of the files, as of the latest listing. Other writers may have deleted them.
  std::deque<Stored> oldest_;
  bool is_surveyed_ = false;
  bool was_locked_out_ = false;
  /// Deleting brings no room on a disk that others fill, and must not cost all the evidence.
  bool gave_way_in_vain_ = false;
};

}  // namespace foveal
