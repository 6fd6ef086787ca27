#pragma once

// FFmpeg's headers, and a pointer in place of each function that we call. A module that linked them
// would know a library only by its usual name, which a wheel's copy does not have.

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "module.h"

#if LIBAVFORMAT_VERSION_INT < AV_VERSION_INT(58, 76, 100)
#error "Foveal needs FFmpeg 4.4 or later"
#endif

// clang-format off
#define FOVEAL_AV_FUNCTIONS(X) \
  X(av_color_space_name) X(av_dict_free) X(av_dict_get) X(av_dict_parse_string) X(av_dict_set) \
  X(av_find_input_format) X(av_frame_alloc) X(av_frame_free) X(av_frame_get_buffer) \
  X(av_frame_get_side_data) X(av_get_bits_per_pixel) X(av_interleaved_write_frame) X(av_index_search_timestamp) \
  X(av_log_default_callback) X(av_log_set_callback) X(av_new_packet) X(av_opt_get_int) \
  X(av_packet_alloc) X(av_packet_copy_props) X(av_packet_free) X(av_packet_rescale_ts) \
  X(av_packet_unref) X(av_pix_fmt_desc_get) X(av_read_frame) X(av_strerror) X(av_write_trailer) \
  X(avcodec_alloc_context3) X(avcodec_find_decoder) X(avcodec_find_encoder_by_name) \
  X(avcodec_flush_buffers) X(avcodec_free_context) X(avcodec_get_class) X(avcodec_get_name) \
  X(avcodec_open2) X(avcodec_parameters_from_context) X(avcodec_parameters_to_context) \
  X(avcodec_receive_frame) X(avcodec_receive_packet) X(avcodec_send_frame) \
  X(avcodec_send_packet) X(avformat_alloc_context) X(avformat_alloc_output_context2) \
  X(avformat_close_input) X(avformat_free_context) X(avformat_new_stream) \
  X(avformat_open_input) X(avformat_write_header) X(avio_closep) X(avio_open) X(avio_seek) \
  X(avio_size)

#define FOVEAL_SWS_FUNCTIONS(X) \
  X(sws_freeContext) X(sws_getCachedContext) X(sws_getCoefficients) X(sws_getContext) \
  X(sws_scale) X(sws_setColorspaceDetails)
// clang-format on

#if LIBAVFORMAT_VERSION_MAJOR >= 59
#define FOVEAL_INDEX_FUNCTIONS(X) X(avformat_index_get_entries_count) X(avformat_index_get_entry)
#else
#define FOVEAL_INDEX_FUNCTIONS(X)
#endif

#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
#define FOVEAL_SIDE_DATA_FUNCTIONS(X) X(av_packet_side_data_get)
#else
#define FOVEAL_SIDE_DATA_FUNCTIONS(X) X(av_stream_get_side_data)
#endif

#define FOVEAL_FORMAT_FUNCTIONS(X) \
  FOVEAL_AV_FUNCTIONS(X) FOVEAL_INDEX_FUNCTIONS(X) FOVEAL_SIDE_DATA_FUNCTIONS(X)

namespace foveal::video {

// In this namespace, each hides the function of its name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name.
#define FOVEAL_POINTER(name) inline decltype(&::name) name = nullptr;
FOVEAL_FORMAT_FUNCTIONS(FOVEAL_POINTER)
FOVEAL_SWS_FUNCTIONS(FOVEAL_POINTER)
#undef FOVEAL_POINTER

/// For a library that loads later.
inline FindFunction find_later = nullptr;

void bind_functions(FindFunction find);

}  // namespace foveal::video
