#include <algorithm>

#include "io/codecs/contents.h"

namespace foveal {
namespace {

using namespace std::string_view_literals;

enum Marker : std::uint8_t {
  first_frame_header = 0xc0,
  huffman_tables = 0xc4,
  last_frame_header = 0xcb,
  first_restart = 0xd0,
  start_of_image = 0xd8,
  end_of_image = 0xd9,
  app1 = 0xe1,
  app2 = 0xe2,
  fill = 0xff,
};

/// Reads the index of CIPA's Multi-Picture Format, a TIFF directory that lies at `origin`.
std::vector<Attachment> attachments_in(Bytes index, std::uint64_t origin) {
  constexpr std::uint32_t kListTag = 0xb002;
  constexpr std::size_t kTagSize = 12;
  constexpr std::size_t kItemSize = 16;
  enum Purpose { thumbnail = 1, view = 2, primary = 3, gain_map = 5 };
  const Numbers number{index, text_of(index).starts_with("MM")};
  const std::size_t directory = number(4, 4);
  std::size_t tag = directory + 2;
  const std::size_t tags_end = tag + number(directory, 2) * kTagSize;
  while (tag < std::min(tags_end, index.size()) && number(tag, 2) != kListTag) {
    tag += kTagSize;
  }
  std::vector<Attachment> attachments;
  const std::size_t list = number(tag + 8, 4);
  const std::size_t list_end = tag < tags_end ? list + number(tag + 4, 4) : 0;
  for (std::size_t item = list; item < std::min(list_end, index.size()); item += kItemSize) {
    if (const auto purpose = number(item, 4) >> 16 & 0xff; purpose != view && purpose != primary) {
      attachments.push_back({origin + number(item + 8, 4), number(item + 4, 4),
                             purpose == thumbnail || purpose == gain_map});
    }
  }
  return attachments;
}

/// The offset of the next marker from `from` on, or of the input's end. The stuffed bytes and the
/// restarts within a scan are passed over.
std::size_t find_marker(Lookahead& input, std::size_t from) {
  for (std::string_view known; (known = text_of(input.first(from + 2))).size() >= from + 2;) {
    for (; (from = known.find('\xff', from)) < known.size() - 1; ++from) {
      const auto code = static_cast<std::uint8_t>(known[from + 1]);
      if (code >= first_frame_header && code != fill && (code & 0xf8) != first_restart) {
        return from;
      }
    }
    from = std::min(from, known.size());
  }
  return from;
}

}  // namespace

Contents measure_jpeg(Lookahead& input) { return measure_jpeg_at(input, 0); }

Contents measure_jpeg_at(Lookahead& input, std::size_t start) {
  Contents contents{.length = 2, .is_broken = true};
  bool has_gain_map = false;
  for (;;) {
    const std::size_t at = find_marker(input, start + contents.length);
    contents.length = at - start;
    const Bytes marker = input.at(at, 2);
    if (marker.empty() || marker[1] == start_of_image) {
      return contents;
    }
    const std::uint8_t code = marker[1];
    contents.length += 2;
    if (code == end_of_image) {
      break;
    }
    const Bytes segment = input.at(at + 2, big_endian(input.at(at + 2, 2)));
    if (segment.size() < 2) {
      return contents;
    }
    contents.length += segment.size();
    if (code <= last_frame_header && code != huffman_tables) {
      const Numbers number{segment, /*is_big_endian=*/true};
      contents.pixels = static_cast<std::int64_t>(number(3, 2) * number(5, 2));
    } else if (code == app2 && text_of(segment).substr(2).starts_with("MPF\0"sv)) {
      contents.attachments = attachments_in(segment.subspan(6), at - start + 8);
    } else if (code == app1) {
      has_gain_map |= text_of(segment).find("/hdr-gain-map/") != std::string_view::npos;
    }
  }
  contents.is_broken = false;
  // Ultra HDR tells of its gain map only in XMP.
  for (Attachment& attachment : contents.attachments) {
    attachment.is_preview |= has_gain_map;
  }
  return contents;
}

}  // namespace foveal
