#pragma once

#include <optional>
#include <vector>

#include "io/file_types.h"
#include "io/lookahead.h"

namespace foveal {

/// One image file, which is not yet decoded.
struct StoredFile : SharedBytes {
  const FileType* type = nullptr;
  /// Its pages or frames.
  std::size_t images = 1;
};

/// Takes apart an input in which image files may follow one another, with padding or lines of text
/// between them. A JPEG's previews are passed over.
class JoinedFiles {
 public:
  explicit JoinedFiles(Lookahead input) : input_(std::move(input)) {}

  /// Nothing at the end. A part that is no readable file is `bad_image`, and the caller may go on.
  std::optional<StoredFile> next();
  /// Whether another file follows the first, which must have been asked for.
  [[nodiscard]] bool are_several() const { return are_several_; }

 private:
  /// What lies before the next file, or before the input's end.
  struct Gap {
    std::size_t end = 0;
    bool ends_input = false;
    /// Its bytes that are neither padding nor a preview's.
    std::size_t strays = 0;
  };

  Gap find_gap(std::size_t from);
  /// The length of a preview at this offset, or 0 if the file there is none.
  std::size_t preview_at(std::size_t offset);
  SharedBytes take(std::size_t count);

  Lookahead input_;
  /// How many bytes have been taken.
  std::uint64_t position_ = 0;
  /// The latest file's, with the offsets of its attachments counted as `position_` is.
  Contents latest_;
  std::size_t unreported_strays_ = 0;
  bool are_several_ = false;
  bool has_ended_ = false;
};

}  // namespace foveal
