#include "demuxer.h"

#include <sys/resource.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace foveal::video {
namespace {

/// It is to const from FFmpeg 5 on.
using InputFormat = decltype(av_find_input_format(""));

/// libavdevice brings in all of FFmpeg's filters and their libraries, so only a camera loads it.
InputFormat load_camera_format() {
  reinterpret_cast<void (*)()>(
      find_later("avdevice", LIBAVFORMAT_VERSION_MAJOR, "avdevice_register_all"))();
  const InputFormat format = av_find_input_format("v4l2");
  if (format == nullptr) {
    throw Fault("this FFmpeg was built without V4L2");
  }
  return format;
}

InputFormat format_of(Medium medium) {
  if (medium == Medium::camera) {
    static const InputFormat camera = load_camera_format();
    return camera;
  }
  return nullptr;
}

/// A camera's packet lies in the driver's buffer, which goes when the camera is closed.
Owned<AVPacket> copy_of(const AVPacket& packet) {
  Owned<AVPacket> copy = own(av_packet_alloc());
  if (av_new_packet(copy.get(), packet.size) < 0 || av_packet_copy_props(copy.get(), &packet) < 0) {
    throw std::bad_alloc();
  }
  std::copy_n(packet.data, packet.size, copy->data);
  return copy;
}

bool is_video(const AVStream& stream) {
  return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream.disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
}

std::int64_t position_in(AVIOContext* file) { return avio_seek(file, 0, SEEK_CUR); }

std::span<const AVIndexEntry> index_of(AVStream* stream) {
#if LIBAVFORMAT_VERSION_MAJOR >= 59
  return {avformat_index_get_entry(stream, 0),
          static_cast<std::size_t>(avformat_index_get_entries_count(stream))};
#else
  return {stream->index_entries, static_cast<std::size_t>(stream->nb_index_entries)};
#endif
}

/// How often this thread has slept. Being preempted does not count.
long sleeps() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

Demuxer::Demuxer(const Request& request, Owned<AVDictionary>& options)
    : request_(request), format_(own(avformat_alloc_context())) {
  std::string address = request.address;
  format_->interrupt_callback = {must_give_up, this};
  if (request.medium == Medium::rtsp) {
    // Over UDP, a burst such as a key frame loses packets.
    av_dict_set(InOut(options), "rtsp_flags", "prefer_tcp", AV_DICT_DONT_OVERWRITE);
    // Only with a queue does FFmpeg notice the packets that a busy camera leaves out over TCP.
    av_dict_set(InOut(options), "reorder_queue_size", "32", AV_DICT_DONT_OVERWRITE);
    av_dict_set(InOut(options), "allowed_media_types", "video", AV_DICT_DONT_OVERWRITE);
    av_dict_set(InOut(options), "protocol_whitelist", "tcp,udp,rtp,srtp,tls,http,https,httpproxy",
                0);
  } else if (request.medium == Medium::camera) {
    // A blocking read of a camera cannot be interrupted.
    format_->flags |= AVFMT_FLAG_NONBLOCK;
  } else {
    // Neither a file's name nor its content, such as a playlist's, may lead to the network.
    address.insert(0, "file:");
    av_dict_set(InOut(options), "protocol_whitelist", "file", 0);
  }
  const InputFormat forced = format_of(request.medium);
  const Listener listener;
  wait_at_most(request.timeout_seconds);
  const int code = avformat_open_input(InOut(format_), address.c_str(), forced, InOut(options));
  if (listener.complaint() == "moov atom not found") {
    throw Fault("the file is cut off: it lacks its index, without which no frame can be found");
  }
  if (code < 0) {
    throw Fault("cannot be opened: " + explain(code, listener));
  }
  choose_stream();
}

Demuxer::~Demuxer() {
  // A camera allows few sessions, so it gets a moment to hear that this one is over.
  constexpr double kLiveStopTimeoutSeconds = 0.5;
  const Listener quiet;
  is_closing_ = true;
  wait_at_most(kLiveStopTimeoutSeconds);
  format_.reset();
}

int Demuxer::must_give_up(void* demuxer) {
  auto& self = *static_cast<Demuxer*>(demuxer);
  const Clock::time_point now = Clock::now();
  self.has_stood_still_ |=
      now - std::exchange(self.asked_at_, now) > std::chrono::milliseconds(250);
  const bool is_stopped = !self.is_closing_ && self.request_.stop != nullptr && *self.request_.stop;
  return is_stopped || now > self.deadline_ ? 1 : 0;
}

void Demuxer::wait_at_most(double seconds) {
  if (request_.medium != Medium::file) {
    deadline_ =
        Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(seconds));
  }
}

std::string Demuxer::explain(int code, const Listener& listener) const {
  if (Clock::now() <= deadline_) {
    return listener.explain(code);
  }
  return empty_because_.empty()
             ? "it was silent for longer than --timeout"
             : "it gave no sound frame for longer than --timeout: " + empty_because_;
}

/// The first one that is marked as the default, or else the first.
void Demuxer::choose_stream() {
  const std::span streams(format_->streams, format_->nb_streams);
  const auto is_default = [](const AVStream* stream) {
    return (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
  };
  for (AVStream* stream : streams) {
    if (is_video(*stream) && (stream_ == nullptr || (is_default(stream) && !is_default(stream_)))) {
      stream_ = stream;
    }
  }
  for (AVStream* stream : streams) {
    stream->discard = stream_ == nullptr || stream == stream_ ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
}

bool Demuxer::has_other_video() const {
  return !is_format("hls") && std::ranges::any_of(std::span(format_->streams, format_->nb_streams),
                                                  [&](const AVStream* other) {
                                                    return other != stream_ && is_video(*other);
                                                  });
}

int Demuxer::read_video(AVPacket& packet) {
  if (empty_because_.empty()) {
    wait_at_most(request_.timeout_seconds);
  }
  for (;;) {
    av_packet_unref(&packet);
    const int code = av_read_frame(format_.get(), &packet);
    // What a parser gives up when a read is interrupted may be half a frame.
    if (must_give_up(this) != 0) {
      return AVERROR_EXIT;
    }
    if (code == AVERROR(EAGAIN)) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      continue;
    }
    if (code >= 0 && stream_ == nullptr) {
      // Some formats have no header, and show their streams as they go.
      choose_stream();
    }
    if (code < 0 || (stream_ != nullptr && packet.stream_index == stream_->index)) {
      return code;
    }
  }
}

Demuxer::Read Demuxer::read() {
  Owned<AVPacket> packet = own(av_packet_alloc());
  // A transport stream's demuxer marks no packet where a whole frame is lost.
  const Listener listener(
      format_.get(), stream_ != nullptr && is_format("mpegts")
                         ? "Continuity check failed for pid " + std::to_string(stream_->id) + " "
                         : "");
  const Clock::time_point began = asked_at_ = Clock::now();
  const long sleeps_before = sleeps();
  has_stood_still_ = false;
  const int code = read_video(*packet);
  has_waited_ = sleeps() > sleeps_before && Clock::now() - began > std::chrono::milliseconds(1) &&
                !has_stood_still_;
  if (code == AVERROR_EOF && listener.complaint().empty()) {
    return {nullptr, missing_at_end()};
  }
  if (code < 0) {
    return {nullptr, explain(code, listener)};
  }
  dts_ = packet->dts;
  position_ = std::max(position_, packet->pos);
  size_ = packet->size;
  std::string damage = listener.complaint();
  if (damage.empty() && ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0 || is_in_ragged_tail())) {
    damage = "a frame is incomplete";
  }
  if (damage.empty() && has_left_index(*packet)) {
    damage = "a frame is not where its index says";
  }
  // V4L2's input empties a buffer that the driver marks as damaged, or that has an unusual size.
  const bool is_empty = request_.medium == Medium::camera && packet->size == 0;
  if (damage.empty() && is_empty) {
    damage = "a frame is empty";
  }
  empty_because_ = is_empty ? damage : "";
  return {request_.medium == Medium::camera ? copy_of(*packet) : std::move(packet), damage};
}

bool Demuxer::is_format(std::string_view name) const {
  return std::string_view(format_->iformat->name).starts_with(name);
}

/// A transport stream states no lengths. But it is made of equal packets, and if the last of those
/// is cut, so is the frame that ends there.
bool Demuxer::is_in_ragged_tail() const {
  std::int64_t unit = 0;
  if (!is_format("mpegts") || av_opt_get_int(format_->priv_data, "ts_packetsize", 0, &unit) < 0 ||
      unit <= 0) {
    return false;
  }
  const std::int64_t size = avio_size(format_->pb);
  return size > 0 && position_in(format_->pb) >= size && size % unit != 0 &&
         (size - position_) % unit != 0;
}

/// AVI's demuxer steps over a chunk whose head is damaged, and takes the next frame for that one.
bool Demuxer::has_left_index(const AVPacket& packet) {
  const int at =
      is_format("avi") ? av_index_search_timestamp(stream_, packet.dts, AVSEEK_FLAG_ANY) : -1;
  const AVIndexEntry* entry = at >= 0 ? &index_of(stream_)[at] : nullptr;
  if (entry == nullptr || entry->timestamp != packet.dts || packet.pos < 0) {
    return false;
  }
  index_offset_ = index_offset_.value_or(packet.pos - entry->pos);
  return index_offset_ != packet.pos - entry->pos;
}

/// For the demuxers that take any end for the right one.
std::string Demuxer::missing_at_end() const {
  // The count of a writer that could not go back to fill it in.
  constexpr std::int64_t kUnknownCount = 1 << 30;
  if (stream_ == nullptr) {
    return "";
  }
  if (is_format("avi") && stream_->nb_frames != kUnknownCount && dts_ + 1 < stream_->nb_frames) {
    return "its header promises " + std::to_string(stream_->nb_frames) + " frames";
  }
  const std::int64_t size = format_->pb != nullptr ? avio_size(format_->pb) : 0;
  const std::span index = index_of(stream_);
  const AVIndexEntry* last = index.empty() ? nullptr : &index.back();
  if (is_format("mov,mp4") && last != nullptr && last->pos > position_ &&
      last->pos + last->size > size) {
    return "its index lists frames that it lacks";
  }
  if (is_format("yuv4mpegpipe") && position_ + size_ < size) {
    return "a frame is incomplete";
  }
  // A demuxer may have stepped over another stream's packet, and with that past the end.
  const bool is_past_end = size > 0 && position_in(format_->pb) > size;
  return is_past_end || is_in_ragged_tail() ? "it ends within a packet" : "";
}

}  // namespace foveal::video
