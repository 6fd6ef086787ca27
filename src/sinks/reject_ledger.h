#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "core/descriptor.h"

namespace foveal {

/// What the writers of a folder of rejects tell each other, so that none has to list it.
struct Ledger {
  /// The latest that was given out.
  std::uint64_t serial = 0;
  /// Of all rejects. It is too high where files have been taken away since the last listing.
  std::uint64_t bytes = 0;
  /// The image that is being written, or was when its writer died.
  std::string unfinished;
};

/// The marker file of a folder of rejects, locked for as long as this lives. It holds the ledger.
class LedgerLock {
 public:
  /// Throws `bad_file` if another holds the lock, and shows no sign of life, for `patience_ms`.
  LedgerLock(const std::filesystem::path& folder, double patience_ms);
  LedgerLock(const LedgerLock&) = delete;
  LedgerLock& operator=(const LedgerLock&) = delete;
  ~LedgerLock();

  /// Nothing if the marker is new, is of another version, or is another user's to write.
  [[nodiscard]] std::optional<Ledger> read() const;
  void write(const Ledger& ledger) const;
  /// If it is this user's, lets all write it who may write the folder.
  void share_like(const std::filesystem::path& folder) const;
  /// Keeps those who wait from giving up.
  void show_life() const;

 private:
  Descriptor marker_;
  bool is_read_only_ = false;
};

}  // namespace foveal
