// From RGB pictures and their times to a video file.

#include "encoder.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

#include "av.h"

namespace foveal::video {
namespace {

/// The usual frame rates divide it, and MPEG-4 Part 2 takes no finer one.
constexpr int kTicksInSecond = 60'000;

struct CloseOutput {
  void operator()(AVFormatContext* context) const {
    avio_closep(&context->pb);
    avformat_free_context(context);
  }
};

/// H.264 plays in browsers. Every FFmpeg has the last.
const AVCodec* best_encoder() {
  for (const char* name : {"libx264", "libopenh264", "mpeg4"}) {
    if (const AVCodec* kind = avcodec_find_encoder_by_name(name)) {
      return kind;
    }
  }
  throw Fault("this FFmpeg has no encoder for H.264 or MPEG-4");
}

class FileEncoder final : public Encoder {
 public:
  explicit FileEncoder(const char* path) : url_(std::string("file:") + path) {}
  FileEncoder(const FileEncoder&) = delete;
  FileEncoder& operator=(const FileEncoder&) = delete;
  ~FileEncoder() override {
    // x264 logs its statistics as it closes.
    const Listener quiet;
    codec_.reset();
  }

  bool write(const std::uint8_t* rgb, int stride, int width, int height, double seconds) override {
    return attempt([&] {
      if (!file_) {
        open(width + width % 2, height + height % 2);
      }
      // swscale reads past a picture's end, for which only FFmpeg's own buffers have room.
      const Owned<AVFrame> padded = new_frame(AV_PIX_FMT_RGB24, width, height);
      for (std::ptrdiff_t y = 0; y < height; ++y) {
        std::copy_n(rgb + y * stride, 3 * width, padded->data[0] + y * padded->linesize[0]);
      }
      const Owned<AVFrame> frame = new_frame(codec_->pix_fmt, codec_->width, codec_->height);
      scaler_ = own(sws_getCachedContext(scaler_.release(), width, height, AV_PIX_FMT_RGB24,
                                         frame->width, frame->height, codec_->pix_fmt, SWS_BILINEAR,
                                         nullptr, nullptr, nullptr));
      check(sws_scale(scaler_.get(), padded->data, padded->linesize, 0, height, frame->data,
                      frame->linesize));
      const std::int64_t ticks =
          std::max<std::int64_t>(std::llround(seconds * kTicksInSecond), latest_ + 1);
      period_ = latest_ >= 0 ? ticks - latest_ : period_;
      frame->pts = latest_ = ticks;
      encode(frame.get());
    });
  }

  bool finish() override {
    return !file_ || attempt([this] {
      encode(nullptr);
      check(av_write_trailer(file_.get()));
      check(avio_closep(&file_->pb));
    });
  }

  [[nodiscard]] const char* fault() const override { return fault_.c_str(); }

 private:
  static void check(int code) {
    if (code < 0) {
      throw Fault(error_text(code));
    }
  }

  template <class Work>
  bool attempt(const Work& work) {
    try {
      const Listener quiet;
      work();
      return true;
    } catch (const std::exception& error) {
      fault_ = error.what();
    }
    return false;
  }

  void open(int width, int height) {
    // Bits for each pixel of a frame, at 25 frames a second. Small print stays sharp.
    constexpr double kQuality = 0.3;
    AVFormatContext* context = nullptr;
    check(avformat_alloc_output_context2(&context, nullptr, nullptr, url_.c_str()));
    file_.reset(context);
    const AVCodec* kind = best_encoder();
    codec_ = own(avcodec_alloc_context3(kind));
    codec_->width = width;
    codec_->height = height;
    codec_->pix_fmt = AV_PIX_FMT_YUV420P;
    codec_->colorspace = AVCOL_SPC_SMPTE170M;
    codec_->color_range = AVCOL_RANGE_MPEG;
    codec_->time_base = {1, kTicksInSecond};
    codec_->framerate = {25, 1};
    codec_->bit_rate = std::llround(kQuality * width * height * 25);
    codec_->max_b_frames = 0;
    codec_->thread_count = 1;
    if ((file_->oformat->flags & AVFMT_GLOBALHEADER) != 0) {
      codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    }
    Owned<AVDictionary> options;
    av_dict_parse_string(InOut(options), "preset=veryfast:crf=20", "=", ":", 0);
    check(avcodec_open2(codec_.get(), kind, InOut(options)));
    stream_ = avformat_new_stream(file_.get(), nullptr);
    check(stream_ != nullptr ? avcodec_parameters_from_context(stream_->codecpar, codec_.get())
                             : AVERROR(ENOMEM));
    stream_->time_base = codec_->time_base;
    check(avio_open(&file_->pb, url_.c_str(), AVIO_FLAG_WRITE));
    check(avformat_write_header(file_.get(), nullptr));
  }

  /// Null is the end.
  void encode(const AVFrame* frame) {
    check(avcodec_send_frame(codec_.get(), frame));
    const Owned<AVPacket> packet = own(av_packet_alloc());
    int code = 0;
    while ((code = avcodec_receive_packet(codec_.get(), packet.get())) >= 0) {
      // Players leave out a last frame that has none.
      packet->duration = period_;
      av_packet_rescale_ts(packet.get(), codec_->time_base, stream_->time_base);
      check(av_interleaved_write_frame(file_.get(), packet.get()));
    }
    check(code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code);
  }

  std::string url_;
  std::unique_ptr<AVFormatContext, CloseOutput> file_;
  AVStream* stream_ = nullptr;
  Owned<AVCodecContext> codec_;
  Owned<SwsContext> scaler_;
  std::int64_t latest_ = -1;
  std::int64_t period_ = kTicksInSecond / 25;
  std::string fault_;
};

}  // namespace

Encoder* create_encoder(const char* path) { return new FileEncoder(path); }

}  // namespace foveal::video
