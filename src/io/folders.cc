#include "io/folders.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "io/address.h"
#include "io/file_types.h"
#include "io/files.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes a run of digits from the front of `text`, and returns it without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

int fold_case(unsigned char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/// Compares numbers by value and letters without case. The bytes settle a tie.
bool comes_before(std::string_view a, std::string_view b) {
  const bool tie_break = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) {
        return std::pair(x.size(), x) < std::pair(y.size(), y);
      }
    } else if (fold_case(a.front()) != fold_case(b.front())) {
      return fold_case(a.front()) < fold_case(b.front());
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? tie_break : a.empty();
}

/// A file that cannot be opened may be an image, so it stays in the list and gets its error later.
bool may_be_image(const fs::path& path) {
  if (has_image_extension(path)) {
    return true;
  }
  try {
    std::array<std::uint8_t, kSignatureSize> head{};
    const std::size_t size = InputFile(path, ErrorCode::bad_image).read(head);
    return identify({head.data(), size}) != nullptr;
  } catch (const Error&) {
    return true;
  }
}

class Walker {
 public:
  Walker(const FolderOptions& options, FolderListing& listing)
      : all_files_(options.all_files), listing_(listing) {
    for (const fs::path& folder : options.excluded) {
      mark_visited(folder);
    }
  }

  /// Whether this is the first time for the folder, by whatever path.
  bool mark_visited(const fs::path& folder) {
    struct stat status{};
    return ::stat(folder.c_str(), &status) != 0 ||
           visited_.emplace(status.st_dev, status.st_ino).second;
  }

  /// Lists what a folder holds, unless it cannot be read.
  std::error_code walk(const fs::path& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (!error) {
      std::ranges::sort(names, comes_before);
      for (const std::string& name : names) {
        visit(folder / name, name.starts_with('.'));
      }
    }
    return error;
  }

 private:
  void visit(const fs::path& path, bool is_hidden) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status)) {
      if (!is_hidden && !fs::exists(path / kRejectsMarker, error) && mark_visited(path) &&
          walk(path)) {
        listing_.files.push_back(path.native());
      }
    } else if (!is_hidden && is_wanted(path, status)) {
      listing_.files.push_back(path.native());
    } else {
      ++listing_.passed_over;
    }
  }

  [[nodiscard]] bool is_wanted(const fs::path& path, const fs::file_status& status) const {
    // Opening a FIFO or a device could block for ever.
    return !fs::is_other(status) && (all_files_ || may_be_image(path));
  }

  bool all_files_;
  FolderListing& listing_;
  std::set<std::pair<dev_t, ino_t>> visited_;
};

}  // namespace

FolderListing list_folder(const fs::path& folder, const FolderOptions& options) {
  FolderListing listing;
  Walker walker(options, listing);
  walker.mark_visited(folder);
  if (const std::error_code error = walker.walk(folder)) {
    fail(ErrorCode::bad_image, "{}: cannot be read: {}", folder.native(), error.message());
  }
  return listing;
}

std::vector<std::string> list_images(const std::vector<std::string>& inputs,
                                     const FolderOptions& options) {
  require(!inputs.empty(), "name at least one image or folder");
  std::vector<std::string> images;
  for (const std::string& input : inputs) {
    require_no_secret(Address(input));
    require(input != "-", "standard input can be read only once; save the image to a file");
    if (std::error_code absent; std::filesystem::is_directory(input, absent)) {
      std::ranges::move(list_folder(input, options).files, std::back_inserter(images));
    } else {
      images.push_back(input);
    }
  }
  if (images.empty()) {
    fail(ErrorCode::bad_image, "there are no images in {}", inputs.front());
  }
  return images;
}

}  // namespace foveal
