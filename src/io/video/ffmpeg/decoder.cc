// From packets to pictures, of which none is damaged or out of its place.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "demuxer.h"
#include "encoder.h"
#include "module.h"
#include "presenter.h"

namespace foveal::video {
namespace {

/// With no key frame among so many, a live source has none.
constexpr int kMostFramesBeforeKey = 1000;

bool is_damaged(const AVFrame& frame) {
  return frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
}

void require_small_enough(const Listener& listener) {
  if (listener.complaint().find("max pixel count") != std::string::npos) {
    throw Fault("its frames are larger than input.max_megapixels allows");
  }
}

void require_memory(int code) {
  // FFmpeg also gives this code for a size that no frame can have, but then malloc has not failed.
  if (code == AVERROR(ENOMEM) && errno == ENOMEM) {
    throw std::bad_alloc();
  }
}

/// Gives each frame its seconds from the first, also where timestamps are missing.
class Timeline {
 public:
  [[nodiscard]] bool is_empty() const { return count_ == 0; }

  /// Whether no frame can be missing between the last one and this.
  [[nodiscard]] bool is_next(const AVFrame& frame, const AVCodecContext& codec) const {
    return count_ > 0 && seconds_of(frame, codec) - latest_ < 1.5 * period(codec);
  }

  double add(const AVFrame& frame, const AVCodecContext& codec) {
    const double seconds = seconds_of(frame, codec);
    if (!origin_ && frame.best_effort_timestamp != AV_NOPTS_VALUE) {
      origin_ = stamp_of(frame, codec) - seconds;
    }
    if (count_++ > 0 && seconds > latest_) {
      shortest_ = std::min(seconds - latest_, shortest_.value_or(INFINITY));
    }
    return latest_ = seconds;
  }

 private:
  static double stamp_of(const AVFrame& frame, const AVCodecContext& codec) {
    return static_cast<double>(frame.best_effort_timestamp) * av_q2d(codec.pkt_timebase);
  }

  [[nodiscard]] double seconds_of(const AVFrame& frame, const AVCodecContext& codec) const {
    if (origin_ && frame.best_effort_timestamp != AV_NOPTS_VALUE) {
      return stamp_of(frame, codec) - *origin_;
    }
    return count_ > 0 ? latest_ + period(codec) : 0;
  }

  [[nodiscard]] double period(const AVCodecContext& codec) const {
    // FFmpeg too assumes this where a stream does not tell.
    constexpr AVRational kUsualRate{25, 1};
    const bool is_stated = codec.framerate.num > 0 && codec.framerate.den > 0;
    return shortest_.value_or(av_q2d(av_inv_q(is_stated ? codec.framerate : kUsualRate)));
  }

  std::size_t count_ = 0;
  double latest_ = 0;
  std::optional<double> origin_;
  std::optional<double> shortest_;
};

class StreamDecoder final : public Decoder {
 public:
  explicit StreamDecoder(const Request& request)
      : request_(request), is_live_(request.medium != Medium::file) {}

  Step next(Picture& picture) override {
    try {
      const Listener quiet;
      errno = 0;
      return advance(picture);
    } catch (const std::bad_alloc&) {
      return Step::out_of_memory;
    } catch (const std::exception& error) {
      fault_ = error.what();
    }
    return Step::failed;
  }

  [[nodiscard]] const char* fault() const override { return fault_.c_str(); }

 private:
  Step advance(Picture& picture) {
    const auto began = std::chrono::steady_clock::now();
    waited_ = {};
    was_awaited_ = false;
    if (!demuxer_) {
      for (const auto& [key, value] : request_.options) {
        av_dict_set(InOut(options_), key, value, 0);
      }
      demuxer_ = std::make_unique<Demuxer>(request_, options_);
      waited_ = std::chrono::steady_clock::now() - began;
    }
    while (ready_.empty() && lost_ == 0 && !has_ended_) {
      feed();
    }
    if (!ready_.empty()) {
      auto [frame, seconds] = std::move(ready_.front());
      ready_.pop_front();
      picture = presenter_->present(std::move(frame));
      picture.seconds = seconds;
      picture.waited_ms = is_live_ ? waited_.count() : 0;
      picture.was_awaited = was_awaited_;
      picture.left_out = is_live_ || std::exchange(has_begun_, true) ? nullptr : left_out();
      return Step::picture;
    }
    if (lost_ > 0) {
      --lost_;
      return Step::lost;
    }
    if (fault_.empty() && timeline_.is_empty()) {
      throw Fault("it has no video frames");
    }
    return fault_.empty() ? Step::end : Step::failed;
  }

  [[nodiscard]] const char* left_out() const {
    if (demuxer_->has_other_video()) {
      return "only one of its video streams is read; split them with `ffmpeg -map`";
    }
    return starts_late_
               ? "the frames before its first key frame cannot be decoded, and are left out"
               : nullptr;
  }

  void feed() {
    const auto began = std::chrono::steady_clock::now();
    auto [packet, damage] = demuxer_->read();
    waited_ += std::chrono::steady_clock::now() - began;
    was_awaited_ |= demuxer_->has_waited();
    if (!packet && is_live_) {
      throw Fault(damage.empty() ? "the stream ended" : damage);
    }
    if (!damage.empty()) {
      return break_off(damage, INT64_MAX);
    }
    if (packet && must_skip(*packet)) {
      return;
    }
    if (packet && !codec_) {
      open_codec();
    }
    has_ended_ = !packet;
    if (damage = codec_ ? decode(packet.get()) : ""; !damage.empty()) {
      return break_off(damage, packet ? packet->pts : AV_NOPTS_VALUE);
    }
    std::ranges::for_each(std::exchange(decoded_, {}), [this](auto& frame) { accept(frame); });
  }

  /// Decoding can start only at a key frame.
  bool must_skip(const AVPacket& packet) {
    if (!needs_key_ || (packet.flags & AV_PKT_FLAG_KEY) != 0) {
      needs_key_ = false;
      // To a decoder, an empty packet is the end.
      return packet.size == 0;
    }
    lost_ += codec_ ? 1 : 0;
    if (!is_live_) {
      starts_late_ = true;
    } else if (++skipped_ > kMostFramesBeforeKey) {
      throw Fault("it sends no key frames");
    }
    return true;
  }

  void open_codec() {
    const AVStream& stream = demuxer_->stream();
    const AVCodecID id = stream.codecpar->codec_id;
    const AVCodec* kind = avcodec_find_decoder(id);
    if (kind == nullptr) {
      throw Fault(std::string("this FFmpeg has no decoder for ") + avcodec_get_name(id));
    }
    codec_ = own(avcodec_alloc_context3(kind));
    const Listener listener;
    int code = avcodec_parameters_to_context(codec_.get(), stream.codecpar);
    codec_->pkt_timebase = stream.time_base;
    codec_->framerate = stream.avg_frame_rate;
    codec_->max_pixels = request_.max_pixels;
    // H.264's decoder would then refuse harmless faults too, and it logs all others.
    codec_->err_recognition = AV_EF_CRCCHECK | (id == AV_CODEC_ID_H264 ? 0 : AV_EF_EXPLODE);
    codec_->thread_count = request_.threads;
    // On several frames at once, FFmpeg 5.1's decoder of MPEG-4 Part 2 aborts at damage. These do
    // not.
    constexpr std::array kSafeOnFrames{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9,
                                       AV_CODEC_ID_FFV1, AV_CODEC_ID_PRORES};
    if (std::ranges::count(kSafeOnFrames, id) == 0) {
      codec_->thread_count = 1;
    }
    Listener::heed_threads_of(*codec_);
    code = code < 0 ? code : avcodec_open2(codec_.get(), kind, InOut(options_));
    require_small_enough(listener);
    require_memory(code);
    if (code < 0) {
      throw Fault("cannot be decoded: " + listener.explain(code));
    }
    for (const auto& [key, value] : request_.options) {
      if (av_dict_get(options_.get(), key, nullptr, 0) != nullptr) {
        warn(key, std::string("FFmpeg has no option '") + key + "' for it");
      }
    }
    presenter_ = std::make_unique<Presenter>(request_, stream, *codec_);
  }

  /// Adds to `decoded_`, and returns what was wrong, if anything. Null is the end.
  std::string decode(const AVPacket* packet) {
    const Listener listener;
    std::string damage;
    int code = avcodec_send_packet(codec_.get(), packet);
    while (code >= 0) {
      Owned<AVFrame> frame = own(av_frame_alloc());
      if (code = avcodec_receive_frame(codec_.get(), frame.get()); code >= 0) {
        damage = is_damaged(*frame) ? "a frame has errors" : damage;
        decoded_.push_back(std::move(frame));
      }
    }
    require_small_enough(listener);
    require_memory(code);
    if (request_.threads > 1 && Listener::faults_on_other_threads() != faults_before_) {
      return "a thread found damage";
    }
    if (!listener.complaint().empty() || (code != AVERROR(EAGAIN) && code != AVERROR_EOF)) {
      return listener.explain(code);
    }
    return damage;
  }

  /// Saves what it can of the frames that the decoder holds back to reorder them: those before
  /// `spoiled`, which is a timestamp, up to the first gap. A file then ends, and a live source goes
  /// on at its next key frame.
  void break_off(const std::string& damage, std::int64_t spoiled) {
    if (request_.threads > 1) {
      throw Fault(damage);
    }
    if (codec_) {
      decode(nullptr);
      avcodec_flush_buffers(codec_.get());
    }
    for (Owned<AVFrame>& frame : std::exchange(decoded_, {})) {
      if (is_damaged(*frame) || frame->pts == AV_NOPTS_VALUE || frame->pts >= spoiled ||
          !timeline_.is_next(*frame, *codec_)) {
        break;
      }
      accept(frame);
    }
    needs_key_ = true;
    skipped_ = 0;
    lost_ = is_live_ ? lost_ + 1 : 0;
    has_ended_ = !is_live_;
    fault_ = (is_live_ ? "the stream is damaged: " : "the file is cut off or damaged: ") + damage;
  }

  void accept(Owned<AVFrame>& frame) {
    const double seconds = timeline_.add(*frame, *codec_);
    ready_.emplace_back(std::move(frame), seconds);
  }

  void warn(const char* topic, const std::string& message) const {
    request_.warn(request_.context, topic, message.c_str());
  }

  Request request_;
  bool is_live_;
  std::uint64_t faults_before_ = Listener::faults_on_other_threads();
  Owned<AVDictionary> options_;
  std::unique_ptr<Demuxer> demuxer_;
  Owned<AVCodecContext> codec_;
  std::unique_ptr<Presenter> presenter_;

  std::vector<Owned<AVFrame>> decoded_;
  std::deque<std::pair<Owned<AVFrame>, double>> ready_;
  bool needs_key_ = true;
  bool starts_late_ = false;
  bool has_begun_ = false;
  /// Frames since a key frame was first needed, and those whose loss is yet to be told.
  int skipped_ = 0;
  int lost_ = 0;
  bool has_ended_ = false;
  std::string fault_;

  Timeline timeline_;
  std::chrono::duration<double, std::milli> waited_{};
  bool was_awaited_ = false;
};

/// Threads tell of damage before they give a frame that it spoils, but not which frames are still
/// sound. So at any fault this reads the file again on one thread, which can tell.
class ThreadedDecoder final : public Decoder {
 public:
  explicit ThreadedDecoder(const Request& request)
      : request_(request), decoder_(std::make_unique<StreamDecoder>(request_)) {}

  Step next(Picture& picture) override {
    Step step = decoder_->next(picture);
    if (step != Step::picture && step != Step::end && std::exchange(request_.threads, 1) > 1) {
      decoder_.reset();
      decoder_ = std::make_unique<StreamDecoder>(request_);
      step = decoder_->next(picture);
      for (std::size_t i = 0; i < given_ && step == Step::picture; ++i) {
        Free()(static_cast<AVFrame*>(picture.owner));
        step = decoder_->next(picture);
      }
    }
    ++given_;
    return step;
  }

  [[nodiscard]] const char* fault() const override { return decoder_->fault(); }

 private:
  Request request_;
  std::unique_ptr<StreamDecoder> decoder_;
  std::size_t given_ = 0;
};

}  // namespace
}  // namespace foveal::video

extern "C" __attribute__((visibility("default"))) const foveal::video::Module*
foveal_video_module() {
  using namespace foveal::video;
  static constexpr Module kModule{
      LIBAVFORMAT_VERSION_INT & ~0xffU, bind_functions,
      [](const Request& request) -> Decoder* { return new ThreadedDecoder(request); },
      [](void* owner) { Free()(static_cast<AVFrame*>(owner)); }, create_encoder};
  return &kModule;
}
