#include "graph/appended_zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <map>

#include "core/fail.h"

namespace foveal {
namespace {

constexpr std::size_t kMemberHeaderSize = 30;
constexpr std::size_t kEntryHeaderSize = 46;
constexpr std::size_t kEndRecordSize = 22;
constexpr std::size_t kLongestComment = 0xffff;
constexpr std::size_t kLargestMember = 64 << 20;
constexpr std::size_t kBestDeflateRatio = 1032;

void check(bool is_sound) {
  if (!is_sound) {
    fail(ErrorCode::bad_model, "the archive of labels at its end is cut off or damaged");
  }
}

Bytes part(Bytes bytes, std::size_t offset, std::size_t size) {
  check(offset <= bytes.size() && size <= bytes.size() - offset);
  return bytes.subspan(offset, size);
}

std::size_t u16(Bytes bytes, std::size_t offset) { return little_endian(part(bytes, offset, 2)); }
std::size_t u32(Bytes bytes, std::size_t offset) { return little_endian(part(bytes, offset, 4)); }

/// Only a comment may follow it.
std::optional<std::size_t> find_end_record(Bytes file) {
  const std::size_t longest = std::min(file.size(), kEndRecordSize + kLongestComment);
  for (std::size_t size = kEndRecordSize; size <= longest; ++size) {
    const Bytes record = file.last(size);
    if (text_of(record).starts_with("PK\5\6") && u16(record, 20) == size - kEndRecordSize) {
      return file.size() - size;
    }
  }
  return std::nullopt;
}

bool has_member_header(Bytes file, std::span<const std::string> names) {
  const std::string_view text = text_of(file);
  const std::size_t header = text.rfind("PK\3\4");
  return header != std::string_view::npos && text.size() - header > kMemberHeaderSize &&
         std::ranges::any_of(names, [&](const std::string& name) {
           return text.substr(header + kMemberHeaderSize).starts_with(name);
         });
}

std::string inflate_to(std::size_t size, Bytes packed) {
  check(size <= kBestDeflateRatio * packed.size());
  std::string contents(size, '\0');
  z_stream stream{.next_in = packed.data(),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(contents.data()),
                  .avail_out = static_cast<uInt>(size)};
  check(inflateInit2(&stream, -MAX_WBITS) == Z_OK);
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  check(status == Z_STREAM_END);
  return contents;
}

/// `entry` is in the directory, and its offsets count from `origin`.
std::string extract(Bytes file, Bytes entry, std::size_t origin) {
  const std::size_t start = origin + u32(entry, 42);
  const Bytes header = part(file, start, kMemberHeaderSize);
  const Bytes packed =
      part(file, start + header.size() + u16(header, 26) + u16(header, 28), u32(entry, 20));
  check(u32(entry, 24) <= kLargestMember);
  std::string contents = u16(entry, 10) == Z_DEFLATED ? inflate_to(u32(entry, 24), packed)
                                                      : std::string(text_of(packed));
  check(crc32(0, bytes_of(contents).data(), contents.size()) == u32(entry, 16));
  return contents;
}

}  // namespace

std::optional<std::string> read_appended_member(Bytes file, std::span<const std::string> names) {
  const std::optional<std::size_t> end = find_end_record(file);
  if (!end) {
    check(!has_member_header(file, names));
    return std::nullopt;
  }
  const std::size_t directory_size = u32(file, *end + 12);
  const Bytes directory = part(file, *end - directory_size, directory_size);
  // Not 0 where a finished archive was joined to the model.
  const std::size_t origin = *end - directory_size - u32(file, *end + 16);
  std::map<std::string_view, Bytes> entries;
  for (std::size_t at = 0; at < directory.size();) {
    const Bytes entry = part(directory, at, kEntryHeaderSize);
    entries.emplace(text_of(part(directory, at + entry.size(), u16(entry, 28))), entry);
    at += entry.size() + u16(entry, 28) + u16(entry, 30) + u16(entry, 32);
  }
  for (const std::string& name : names) {
    if (const auto found = entries.find(name); found != entries.end()) {
      return extract(file, found->second, origin);
    }
  }
  return std::nullopt;
}

}  // namespace foveal
