#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "io/bytes.h"
#include "io/files.h"

namespace foveal {

/// Bytes that stay valid while `owner` lives. It is null for those of the caller's own memory.
struct SharedBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

/// The front of an input. A pipe is read only as far as it is asked for, so it need never end.
/// What a call returns is valid until the next call.
class Lookahead {
 public:
  explicit Lookahead(Bytes all) : known_(all) {}
  /// Failures are `bad_image`.
  explicit Lookahead(const std::filesystem::path& path);

  /// At least so many bytes, unless the input ends first.
  Bytes first(std::uint64_t least);
  /// Exactly these bytes, or none if the input ends first.
  Bytes at(std::uint64_t offset, std::uint64_t count);
  /// Removes up to so many of the bytes that have been asked for.
  SharedBytes take(std::uint64_t count);

 private:
  void read_more(std::uint64_t least);

  Bytes known_;
  std::shared_ptr<InputFile> file_;
  bool has_more_ = false;
  /// Holds `known_`, unless a whole file or the caller does.
  std::vector<std::uint8_t> buffer_;
};

}  // namespace foveal
