#include "io/joined_files.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "io/video/medium.h"

namespace foveal {
namespace {

/// More than the headers between the parts of an HTTP stream take.
constexpr std::size_t kMostStrays = 512;

/// Within so much text, a file of any format is looked for, which is slow.
constexpr std::size_t kLongestText = 1 << 16;

const FileType& readable_type(Bytes head) {
  if (head.empty()) {
    fail(ErrorCode::bad_image, "the file is empty");
  }
  const FileType* type = identify(head);
  if (type == nullptr && video::has_video_signature(head)) {
    fail(ErrorCode::bad_image,
         "this is a video, which only `foveal run` and `foveal profile` read, given its path");
  }
  if (type == nullptr) {
    fail(ErrorCode::bad_image,
         "not a JPEG, PNG, TIFF, BMP, WebP or PNM image; describe a headerless frame with --raw");
  }
  if (type->decode == nullptr) {
    fail(ErrorCode::bad_image, "{} is not supported; convert the file to PNG or JPEG", type->name);
  }
  return *type;
}

bool is_padding(std::uint8_t byte) { return byte <= ' ' || byte == 0xff; }

/// Amid other data a few bytes may be chance, so only a JPEG with a sound first segment counts, or
/// a signature of eight bytes.
bool surely_starts_file(Lookahead& input, std::size_t offset) {
  const Bytes head = input.first(offset + kSignatureSize).subspan(offset);
  const std::string_view text = text_of(head);
  if (!text.starts_with("\xff\xd8\xff") || head.size() < 6) {
    return text.starts_with("\x89PNG\r\n\x1a\n") ||
           (text.starts_with("RIFF") && text.substr(0, 12).find("WEBP") == 8);
  }
  const bool is_segment = head[3] >= 0xc0;
  const Bytes after = input.at(offset + 4 + big_endian(head.subspan(4, 2)), 1);
  return is_segment && (after.empty() || after[0] == 0xff);
}

}  // namespace

std::optional<StoredFile> JoinedFiles::next() {
  // Stays set after an error that leaves no way to the next file.
  if (std::exchange(has_ended_, true)) {
    return std::nullopt;
  }
  const bool is_first = position_ == 0;
  if (!is_first) {
    const Gap gap = find_gap(0);
    take(gap.end);
    if (const std::size_t strays = gap.strays + std::exchange(unreported_strays_, 0);
        strays > kMostStrays) {
      has_ended_ = false;
      fail(ErrorCode::bad_image, "{} bytes among the images are no image, so one may be lost",
           strays);
    }
    if (gap.ends_input) {
      return std::nullopt;
    }
  }
  const FileType& type = readable_type(input_.first(kSignatureSize));
  latest_ = type.measure(input_);
  for (Attachment& attachment : latest_.attachments) {
    attachment.offset += position_;
  }
  std::size_t length = std::min<std::uint64_t>(latest_.length, input_.first(latest_.length).size());
  // A later file is given as soon as it is whole, since the next may be long in coming.
  if (is_first || latest_.is_broken) {
    const Gap gap = find_gap(length);
    are_several_ |= !gap.ends_input;
    unreported_strays_ = gap.ends_input || latest_.is_broken ? 0 : gap.strays;
    length = gap.end;
  }
  has_ended_ = false;
  return StoredFile{take(length), &type, latest_.images};
}

JoinedFiles::Gap JoinedFiles::find_gap(std::size_t from) {
  Gap gap{from};
  bool is_text = true;
  bool follows_padding = true;
  for (Bytes known; (known = input_.first(gap.end + kSignatureSize)).size() > gap.end;) {
    const std::uint8_t byte = known[gap.end];
    const bool may_be_any = is_text && follows_padding && (byte > ' ' || gap.end == from);
    const bool may_be_sure = byte == 0xff || byte == 0x89 || byte == 'R';
    if (may_be_any ? identify(known.subspan(gap.end)) != nullptr
                   : may_be_sure && surely_starts_file(input_, gap.end)) {
      const std::size_t preview = preview_at(gap.end);
      if (preview == 0) {
        return gap;
      }
      gap.end += preview;
      continue;
    }
    follows_padding = is_padding(byte);
    is_text &= (follows_padding || byte < 0x7f) && gap.strays < kLongestText;
    gap.strays += follows_padding ? 0 : 1;
    ++gap.end;
  }
  gap.ends_input = true;
  return gap;
}

std::size_t JoinedFiles::preview_at(std::size_t offset) {
  const auto listed =
      std::ranges::find(latest_.attachments, position_ + offset, &Attachment::offset);
  if (listed == latest_.attachments.end()) {
    return 0;
  }
  const Contents found = measure_jpeg_at(input_, offset);
  // Editors strip previews and keep the index, which then points at the next file.
  const bool is_preview = (found.pixels > 0 && found.pixels < latest_.pixels) ||
                          (listed->is_preview && found.length == listed->length);
  return is_preview ? found.length : 0;
}

SharedBytes JoinedFiles::take(std::size_t count) {
  position_ += count;
  return input_.take(count);
}

}  // namespace foveal
