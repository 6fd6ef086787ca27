// libtiff does not tell where a file ends, nor read one that is still arriving.

#include <tiff.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>

#include "core/fail.h"
#include "io/codecs/contents.h"

namespace foveal {
namespace {

/// Visits every directory of a file.
class TiffWalk {
 public:
  explicit TiffWalk(Lookahead& input)
      : input_(input),
        is_big_endian_(text_of(input.first(2)).starts_with("MM")),
        word_(number_at(2, 2) == TIFF_VERSION_BIG ? 8 : 4),
        end_(2 * word_) {
    const std::uint64_t first = number_at(word_, word_);
    for (pending_ = {{first, true}}; !pending_.empty();) {
      const auto [offset, is_image] = pending_.back();
      pending_.pop_back();
      if (offset != 0 && visited_.insert(offset).second) {
        visit(offset, is_image);
      }
    }
    if (pages_.empty()) {
      pages_.push_back(first);
    }
    if (stack_size_ > pages_.size()) {
      fail(ErrorCode::bad_image,
           "an ImageJ stack whose {} images share one page is not supported; save it as an image "
           "sequence",
           stack_size_);
    }
  }

  [[nodiscard]] const std::vector<std::uint64_t>& pages() const { return pages_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  struct Values {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
    std::size_t size = 0;
  };
  using Tags = std::map<std::uint64_t, Values>;

  std::uint64_t number_at(std::uint64_t offset, std::size_t size) {
    // Sound directories do not overlap, so they take no more reading than the file has bytes.
    if (++reads_ > input_.first(0).size() + 1024) {
      fail_damaged("TIFF", "its directories overlap");
    }
    return Numbers{input_.at(offset, size), is_big_endian_}(0, size);
  }

  std::uint64_t value(const Values& values, std::uint64_t index = 0) {
    return index < values.count ? number_at(values.offset + index * values.size, values.size) : 0;
  }

  /// Whether the input has these bytes.
  bool claim(std::uint64_t offset, std::uint64_t size) {
    const bool is_there = !input_.at(offset, size).empty();
    end_ = is_there ? std::max(end_, offset + size) : end_;
    return is_there;
  }

  Tags read_tags(std::uint64_t offset, std::uint64_t count) {
    // By the number of the type.
    constexpr std::array<std::uint8_t, 19> kSizes{0, 1, 1, 2, 4, 8, 1, 1, 2, 4,
                                                  8, 4, 8, 4, 0, 0, 8, 8, 8};
    Tags tags;
    for (; count > 0; --count, offset += 4 + 2 * word_) {
      const std::uint64_t type = number_at(offset + 2, 2);
      Values values{offset + 4 + word_,
                    std::min<std::uint64_t>(number_at(offset + 4, word_), UINT32_MAX),
                    type < kSizes.size() ? kSizes[type] : 0U};
      if (values.count * values.size > word_) {
        values.offset = number_at(values.offset, word_);
      }
      if (claim(values.offset, values.count * values.size)) {
        tags.emplace(number_at(offset, 2), values);
      }
    }
    return tags;
  }

  void visit(std::uint64_t offset, bool is_image) {
    const std::size_t count_size = word_ == 8 ? 8 : 2;
    const auto count = std::min<std::uint64_t>(number_at(offset, count_size), UINT32_MAX);
    const std::uint64_t link = offset + count_size + count * (4 + 2 * word_);
    Tags tags;
    // A page that cannot be read still counts, and gets its error when it is decoded.
    if (count > 0 && claim(offset, link - offset)) {
      tags = read_tags(offset + count_size, count);
      claim(link, word_);
      pending_.emplace_back(is_image ? number_at(link, word_) : 0, true);
    }
    for (const auto& [starts, lengths] : {std::pair{TIFFTAG_STRIPOFFSETS, TIFFTAG_STRIPBYTECOUNTS},
                                          {TIFFTAG_TILEOFFSETS, TIFFTAG_TILEBYTECOUNTS},
                                          {TIFFTAG_JPEGIFOFFSET, TIFFTAG_JPEGIFBYTECOUNT}}) {
      for (std::uint64_t i = 0; i < tags[starts].count; ++i) {
        claim(value(tags[starts], i), value(tags[lengths], i));
      }
    }
    for (const int tag : {TIFFTAG_SUBIFD, TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD}) {
      for (std::uint64_t i = tags[tag].count; i-- > 0;) {
        pending_.emplace_back(value(tags[tag], i), is_image && tag == TIFFTAG_SUBIFD);
      }
    }
    const bool is_companion =
        (value(tags[TIFFTAG_SUBFILETYPE]) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0 ||
        value(tags[TIFFTAG_OSUBFILETYPE]) == OFILETYPE_REDUCEDIMAGE;
    if (is_image && !is_companion) {
      if (pages_.empty()) {
        read_stack_size(tags[TIFFTAG_IMAGEDESCRIPTION]);
      }
      pages_.push_back(offset);
    }
  }

  /// ImageJ writes only the first directory of a large stack. But a page that was copied out of a
  /// stack may have kept its description, so the bytes of the others must be there too.
  void read_stack_size(const Values& description) {
    constexpr std::string_view kKey = "\nimages=";
    const std::string_view text = text_of(input_.at(description.offset, description.count));
    if (const std::size_t at = text.find(kKey);
        text.starts_with("ImageJ=") && at != std::string_view::npos) {
      std::from_chars(text.data() + at + kKey.size(), text.data() + text.size(), stack_size_);
      stack_size_ = input_.at(end_, 1).empty() ? 0 : stack_size_;
    }
  }

  Lookahead& input_;
  std::uint64_t reads_ = 0;
  bool is_big_endian_;
  /// The size of an offset.
  std::size_t word_;
  std::uint64_t end_;
  /// Directories to visit, last first, and whether each describes an image.
  std::vector<std::pair<std::uint64_t, bool>> pending_;
  std::set<std::uint64_t> visited_;
  std::vector<std::uint64_t> pages_;
  std::size_t stack_size_ = 0;
};

}  // namespace

Contents measure_tiff(Lookahead& input) {
  const TiffWalk walk(input);
  return {walk.end(), walk.pages().size()};
}

std::vector<std::uint64_t> find_tiff_pages(Bytes file) {
  Lookahead input(file);
  return TiffWalk(input).pages();
}

}  // namespace foveal
