#include <algorithm>
#include <array>
#include <vector>

#include "core/fail.h"
#include "core/memory_budget.h"
#include "io/codecs/codec.h"
#include "io/codecs/error_trap.h"
#include "io/codecs/jpeg_excerpt.h"
#include "io/orientation.h"

namespace foveal {
namespace {

using namespace std::string_view_literals;

constexpr int kQuality = 95;
/// Encoders write about ten. Each costs a pass over the image, so a tiny file could take hours.
constexpr int kMaxScans = 1000;

ErrorTrap& trap_of(j_common_ptr state) { return *static_cast<ErrorTrap*>(state->client_data); }

[[noreturn]] void on_error(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  state->err->format_message(state, cause.data());
  trap_of(state).escape(cause.data());
}

/// libjpeg only warns about lost data, and fills in grey. So a warning is an error here, unless it
/// is known to leave the pixels whole.
void on_message(j_common_ptr state, int trace_level) {
  if (trace_level >= 0) {
    return;
  }
  switch (state->err->msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_EXTRANEOUS_DATA:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL: return;
    case JWRN_JPEG_EOF: trap_of(state).escape_cut_off();
    default: on_error(state);
  }
}

void limit_scans(j_common_ptr state) {
  if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number > kMaxScans) {
    trap_of(state).escape("it has too many progressive scans");
  }
}

/// Owns libjpeg's state for compressing or for decompressing, and sends its errors to `trap`.
template <class State>
struct Session {
  Session() {
    state.err = jpeg_std_error(&errors);
    state.client_data = &trap;
    errors.error_exit = on_error;
    errors.emit_message = on_message;
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }

  State state{};
  jpeg_error_mgr errors{};
  ErrorTrap trap{"JPEG"};
};

int orientation_of(const jpeg_decompress_struct& jpeg) {
  const auto segment = [&](std::string_view prefix) {
    for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
      if (const Bytes data(marker->data, marker->data_length); text_of(data).starts_with(prefix)) {
        return data;
      }
    }
    return Bytes();
  };
  return find_orientation(segment("Exif\0\0"sv), text_of(segment("http://ns.adobe.com/xap/1.0/")));
}

/// For a file of several scans, libjpeg keeps the whole image's, at any reduction.
std::size_t coefficient_bytes(jpeg_decompress_struct& jpeg) {
  std::size_t blocks = 0;
  for (const jpeg_component_info& component : std::span(jpeg.comp_info, jpeg.num_components)) {
    blocks += std::size_t{component.width_in_blocks} * component.height_in_blocks;
  }
  return jpeg_has_multiple_scans(&jpeg) != 0 ? blocks * sizeof(JBLOCK) : 0;
}

void read_rows(jpeg_decompress_struct& jpeg, const Image& image) {
  // With room for a whole row of blocks, libjpeg needs no spare row of its own.
  std::array<JSAMPROW, 16> rows{};
  for (int y = 0; y < image.height;) {
    const int count = std::min<int>(rows.size(), image.height - y);
    for (int i = 0; i < count; ++i) {
      rows[i] = image.row(y + i);
    }
    y += static_cast<int>(jpeg_read_scanlines(&jpeg, rows.data(), count));
  }
}

void read_cmyk_rows(jpeg_decompress_struct& jpeg, JSAMPROW scratch, const Image& image) {
  for (int y = 0; y < image.height; ++y) {
    jpeg_read_scanlines(&jpeg, &scratch, 1);
    cmyk_to_rgb(scratch, image.width, /*inverted=*/true, image.row(y));
  }
}

/// Collects libjpeg's output. Its own jpeg_mem_dest loses track of its buffer after an error.
struct Destination : jpeg_destination_mgr {
  Destination() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr jpeg) { grow(jpeg); };
    empty_output_buffer = grow;
    term_destination = [](j_compress_ptr jpeg) {
      auto& self = *static_cast<Destination*>(jpeg->dest);
      self.bytes.resize(self.bytes.size() - self.free_in_buffer);
    };
  }

  static boolean grow(j_compress_ptr jpeg) {
    auto& self = *static_cast<Destination*>(jpeg->dest);
    const std::size_t used = self.bytes.size();
    self.bytes.resize(std::max<std::size_t>(2 * used, 1 << 16));
    self.next_output_byte = self.bytes.data() + used;
    self.free_in_buffer = self.bytes.size() - used;
    return TRUE;
  }

  std::vector<std::uint8_t> bytes;
};

}  // namespace

Decoded decode_jpeg(Bytes file, double max_megapixels) {
  return decode_jpeg_part(file, max_megapixels, [](Size, int) { return JpegPart(); });
}

Decoded decode_jpeg_part(Bytes file, double max_megapixels,
                         const std::function<JpegPart(Size, int)>& choose) {
  Session<jpeg_decompress_struct> session;
  jpeg_decompress_struct& jpeg = session.state;
  jpeg_progress_mgr progress{.progress_monitor = limit_scans};
  session.trap.decode([&] {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, file.data(), file.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
  });
  if (jpeg.data_precision != 8) {
    fail(ErrorCode::bad_image, "{}-bit JPEG is not supported; convert the file to PNG or TIFF",
         jpeg.data_precision);
  }
  if (jpeg.out_color_space == JCS_UNKNOWN) {
    fail(ErrorCode::bad_image, "JPEG with {} channels is not supported", jpeg.num_components);
  }
  const int orientation = orientation_of(jpeg);
  const Size stored = checked_size(jpeg.image_width, jpeg.image_height, max_megapixels);
  const JpegPart part = choose(stored, orientation);
  if (part.excerpt_for != nullptr) {
    if (const std::optional excerpt =
            decode_jpeg_excerpt(jpeg, session.trap, ops::excerpt_for(*part.excerpt_for, stored))) {
      return {*excerpt, orientation};
    }
  }
  jpeg.scale_num = 1;
  jpeg.scale_denom = part.divisor;
  session.trap.decode([&] { jpeg_calc_output_dimensions(&jpeg); });
  const Size size{static_cast<int>(jpeg.output_width), static_cast<int>(jpeg.output_height)};
  const bool is_grey = jpeg.out_color_space == JCS_GRAYSCALE;
  const Image image({is_grey ? PixelFormat::gray : PixelFormat::rgb, size.width, size.height});
  const MemoryLease coefficients(coefficient_bytes(jpeg));
  std::vector<JSAMPLE> cmyk_row(jpeg.out_color_space == JCS_CMYK ? 4 * size.width : 0);
  // What follows the last row is not read, since it cannot change a pixel.
  session.trap.decode([&] {
    jpeg_start_decompress(&jpeg);
    if (cmyk_row.empty()) {
      read_rows(jpeg, image);
    } else {
      read_cmyk_rows(jpeg, cmyk_row.data(), image);
    }
  });
  return {image, orientation};
}

std::vector<std::uint8_t> encode_jpeg(const ImageView& image) {
  Destination destination;
  Session<jpeg_compress_struct> session;
  jpeg_compress_struct& jpeg = session.state;
  const bool is_grey = image.format == PixelFormat::gray;
  const J_COLOR_SPACE order = image.format == PixelFormat::bgr ? JCS_EXT_BGR : JCS_RGB;
  const bool encoded = session.trap.attempt([&] {
    jpeg_create_compress(&jpeg);
    jpeg.dest = &destination;
    jpeg.image_width = image.width;
    jpeg.image_height = image.height;
    jpeg.input_components = is_grey ? 1 : 3;
    jpeg.in_color_space = is_grey ? JCS_GRAYSCALE : order;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, kQuality, TRUE);
    // Colour at half the resolution would smear thin boxes and small labels.
    jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < image.height; ++y) {
      auto* row = const_cast<JSAMPROW>(image.row(y));
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  if (!encoded) {
    fail(ErrorCode::bad_file, "cannot encode the image as JPEG: {}", session.trap.cause());
  }
  return std::move(destination.bytes);
}

}  // namespace foveal
