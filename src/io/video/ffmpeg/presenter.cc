#include "presenter.h"

#include <algorithm>
#include <cstring>

namespace foveal::video {
namespace {

const AVPixFmtDescriptor& layout_of(const AVFrame& frame) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
}

bool is_yuv(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  return layout.nb_components >= 3 && (layout.flags & AV_PIX_FMT_FLAG_RGB) == 0;
}

/// Null if Foveal's preprocessor lacks it.
const char* foveal_format(const AVFrame& frame) {
  switch (frame.format) {
    case AV_PIX_FMT_YUV420P:
    case AV_PIX_FMT_YUVJ420P:
    case AV_PIX_FMT_YUVA420P: return "i420";
    case AV_PIX_FMT_NV12: return "nv12";
    case AV_PIX_FMT_NV21: return "nv21";
    case AV_PIX_FMT_YUYV422: return "yuyv";
    case AV_PIX_FMT_UYVY422: return "uyvy";
    case AV_PIX_FMT_GRAY8: return "gray";
    case AV_PIX_FMT_RGB24: return "rgb";
    case AV_PIX_FMT_BGR24: return "bgr";
    case AV_PIX_FMT_RGBA:
    case AV_PIX_FMT_RGB0: return "rgba";
    case AV_PIX_FMT_BGRA:
    case AV_PIX_FMT_BGR0: return "bgra";
    case AV_PIX_FMT_BAYER_RGGB8: return "bayer-rggb";
    case AV_PIX_FMT_BAYER_BGGR8: return "bayer-bggr";
    case AV_PIX_FMT_BAYER_GRBG8: return "bayer-grbg";
    case AV_PIX_FMT_BAYER_GBRG8: return "bayer-gbrg";
    default: return nullptr;
  }
}

/// The same for samples in 16-bit words of the machine's byte order.
const char* deep_format(const AVFrame& frame) {
  switch (frame.format) {
    case AV_PIX_FMT_GRAY10:
    case AV_PIX_FMT_GRAY12:
    case AV_PIX_FMT_GRAY14:
    case AV_PIX_FMT_GRAY16: return "gray";
    case AV_PIX_FMT_BAYER_RGGB16: return "bayer-rggb";
    case AV_PIX_FMT_BAYER_BGGR16: return "bayer-bggr";
    case AV_PIX_FMT_BAYER_GRBG16: return "bayer-grbg";
    case AV_PIX_FMT_BAYER_GBRG16: return "bayer-gbrg";
    default: return nullptr;
  }
}

int depth_of(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  // FFmpeg shares a Bayer sample's bits among three colours.
  return (layout.flags & AV_PIX_FMT_FLAG_BAYER) != 0 ? av_get_bits_per_pixel(&layout)
                                                     : layout.comp[0].depth;
}

std::string matrix_name(const AVFrame& frame) {
  const char* name = av_color_space_name(frame.colorspace);
  return std::string("the matrix ") + (name != nullptr ? name : "that it names");
}

bool has_matrix(const AVFrame& frame, std::initializer_list<AVColorSpace> matrices) {
  return std::ranges::count(matrices, frame.colorspace) > 0;
}

/// What keeps the planes from the preprocessor, if anything does.
std::string obstacle(const AVFrame& frame) {
  const AVPixFmtDescriptor& layout = layout_of(frame);
  if (foveal_format(frame) == nullptr) {
    return std::string("the format ") + layout.name;
  }
  if (frame.width % (1 << layout.log2_chroma_w) != 0 ||
      frame.height % (1 << layout.log2_chroma_h) != 0) {
    return "an odd size";
  }
  if (is_yuv(frame) &&
      !has_matrix(frame, {AVCOL_SPC_BT709, AVCOL_SPC_BT470BG, AVCOL_SPC_SMPTE170M})) {
    return matrix_name(frame);
  }
  return frame.linesize[0] < 0 ? "rows that run upwards" : "";
}

const std::uint8_t* display_matrix(const AVStream& stream, const AVFrame& frame) {
  if (const auto* data = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX)) {
    return data->data;
  }
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* data =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  return data != nullptr ? data->data : nullptr;
#else
  return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

}  // namespace

Presenter::Presenter(const Request& request, const AVStream& stream, const AVCodecContext& decoder)
    : request_(request),
      stream_(stream),
      matrix_(decoder.colorspace),
      range_(decoder.color_range) {}

Picture Presenter::present(Owned<AVFrame> frame) {
  complete_tags(*frame);
  Picture picture{
      .depth = depth_of(*frame),
      .is_deep = request_.keeps_depth && deep_format(*frame) != nullptr && frame->linesize[0] > 0,
      .orientation = orientation_of(*frame)};
  if (const std::string why = picture.is_deep ? "" : obstacle(*frame); !why.empty()) {
    frame = to_rgb(*frame);
    warn("conversion", "frames with " + why + " go through FFmpeg's slower conversion to RGB");
  }
  picture.format = picture.is_deep ? deep_format(*frame) : foveal_format(*frame);
  picture.width = frame->width;
  picture.height = frame->height;
  picture.is_bt709 = frame->colorspace == AVCOL_SPC_BT709;
  picture.is_full_range = frame->color_range == AVCOL_RANGE_JPEG;
  std::copy_n(frame->data, picture.planes.size(), picture.planes.begin());
  std::copy_n(frame->linesize, picture.strides.size(), picture.strides.begin());
  picture.owner = frame.release();
  return picture;
}

void Presenter::complete_tags(AVFrame& frame) const {
  constexpr int kSmallestHdHeight = 720;
  if (std::string_view(layout_of(frame).name).starts_with("yuvj")) {
    frame.color_range = AVCOL_RANGE_JPEG;
  } else if (frame.color_range == AVCOL_RANGE_UNSPECIFIED) {
    frame.color_range = range_;
  }
  // Encoders that were given RGB sometimes leave that tag on their YUV.
  const auto is_untagged = [&] {
    return has_matrix(frame, {AVCOL_SPC_UNSPECIFIED, AVCOL_SPC_RESERVED, AVCOL_SPC_RGB});
  };
  frame.colorspace = is_untagged() ? matrix_ : frame.colorspace;
  if (is_untagged()) {
    frame.colorspace = AVCOL_SPC_BT470BG;
    if (is_yuv(frame) && std::min(frame.width, frame.height) >= kSmallestHdHeight) {
      warn("matrix",
           "it names no colour matrix, so BT.601 is used, as FFmpeg does; if it is BT.709, add "
           "--video-option colorspace=bt709");
    }
  }
}

int Presenter::orientation_of(const AVFrame& frame) const {
  const std::uint8_t* bytes = display_matrix(stream_, frame);
  if (bytes == nullptr) {
    return 1;
  }
  // (x, y) is shown at (m[0] x + m[3] y, m[1] x + m[4] y).
  std::array<std::int32_t, 5> m{};
  std::memcpy(m.data(), bytes, sizeof m);
  const bool is_transposed = m[0] == 0 && m[4] == 0 && m[1] != 0;
  if (!is_transposed && (m[1] != 0 || m[3] != 0)) {
    return 0;
  }
  const int mirrors_x = m[is_transposed ? 3 : 0] < 0 ? 1 : 0;
  const int mirrors_y = m[is_transposed ? 1 : 4] < 0 ? 2 : 0;
  constexpr std::array kByMirrors{1, 2, 4, 3};
  return kByMirrors[mirrors_x + mirrors_y] + (is_transposed ? 4 : 0);
}

Owned<AVFrame> Presenter::to_rgb(const AVFrame& frame) {
  const Listener listener;
  const std::array wanted{frame.width, frame.height, frame.format, int{frame.colorspace},
                          int{frame.color_range}};
  if (wanted != scaled_) {
    // swscale would take any other for BT.601.
    if (is_yuv(frame) &&
        !has_matrix(frame, {AVCOL_SPC_BT709, AVCOL_SPC_FCC, AVCOL_SPC_BT470BG, AVCOL_SPC_SMPTE170M,
                            AVCOL_SPC_SMPTE240M, AVCOL_SPC_BT2020_NCL})) {
      throw Fault(matrix_name(frame) + " is not supported");
    }
    constexpr int kFlags = SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT;
    scaler_.reset(sws_getContext(
        frame.width, frame.height, static_cast<AVPixelFormat>(frame.format), frame.width,
        frame.height, AV_PIX_FMT_RGB24, kFlags, nullptr, nullptr, nullptr));
    if (!scaler_) {
      throw Fault("its frames cannot be converted: " + listener.explain(AVERROR(EINVAL)));
    }
    if (is_yuv(frame)) {
      constexpr int kUnchanged = 1 << 16;
      const int* matrix = sws_getCoefficients(frame.colorspace);
      sws_setColorspaceDetails(scaler_.get(), matrix, frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0,
                               matrix, 1, 0, kUnchanged, kUnchanged);
    }
    scaled_ = wanted;
  }
  Owned<AVFrame> rgb = new_frame(AV_PIX_FMT_RGB24, frame.width, frame.height);
  const int rows = sws_scale(scaler_.get(), frame.data, frame.linesize, 0, frame.height, rgb->data,
                             rgb->linesize);
  if (rows < 0) {
    throw Fault("its frames cannot be converted: " + listener.explain(rows));
  }
  return rgb;
}

void Presenter::warn(const char* topic, const std::string& message) const {
  request_.warn(request_.context, topic, message.c_str());
}

}  // namespace foveal::video
