#include "av.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>
#include <utility>

namespace foveal::video {
namespace {

thread_local Listener* current_listener = nullptr;
/// Its address marks our decoders, and the copies of them that their threads have.
std::atomic<std::uint64_t> unheard_faults = 0;

/// Logged below the level of an error, although pixels are lost.
constexpr std::array kSignsOfLoss{"concealing ", "Packet corrupt", "RTP: missed ",
                                  "Failed to open segment", "Dequeued v4l2 buffer"};

/// Logged as errors, although every pixel is right: cameras' own metadata, and references to frames
/// from before the point where a recording starts.
constexpr std::array kHarmless{"SEI", "unable to decode APP fields", "mmco: unref short failure",
                               "number of reference frames"};

bool tells_of_fault(int level, std::string_view format) {
  const auto is_said = [&](const char* words) {
    return format.find(words) != std::string_view::npos;
  };
  return level <= AV_LOG_ERROR ? std::ranges::none_of(kHarmless, is_said)
                               : level <= AV_LOG_INFO && std::ranges::any_of(kSignsOfLoss, is_said);
}

bool is_our_decoder(void* speaker) {
  return speaker != nullptr && *static_cast<const AVClass**>(speaker) == avcodec_get_class() &&
         static_cast<AVCodecContext*>(speaker)->opaque == &unheard_faults;
}

}  // namespace

void bind_functions(FindFunction find) {
  find_later = find;
  const char* library = "avformat";
  int major = LIBAVFORMAT_VERSION_MAJOR;
  // NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name.
#define FOVEAL_BIND(name) name = reinterpret_cast<decltype(name)>(find(library, major, #name));
  FOVEAL_FORMAT_FUNCTIONS(FOVEAL_BIND)
  library = "swscale";
  major = LIBSWSCALE_VERSION_MAJOR;
  FOVEAL_SWS_FUNCTIONS(FOVEAL_BIND)
#undef FOVEAL_BIND
}

Listener::Listener(const void* subject, std::string sign)
    : subject_(subject), sign_(std::move(sign)), outer_(std::exchange(current_listener, this)) {
  // Each time, since PyAV sets its own when it is imported, and damage would then go unheard.
  av_log_set_callback(hear);
}

Listener::~Listener() { current_listener = outer_; }

std::string Listener::explain(int code) const {
  return complaint_.empty() ? error_text(code) : complaint_;
}

void Listener::heed_threads_of(AVCodecContext& codec) { codec.opaque = &unheard_faults; }

std::uint64_t Listener::faults_on_other_threads() { return unheard_faults; }

void Listener::hear(void* speaker, int level, const char* format, std::va_list arguments) {
  // The higher bits are a colour.
  const bool is_fault = tells_of_fault(level & 0xff, format);
  Listener* self = current_listener;
  if (self == nullptr) {
    unheard_faults += is_fault ? 1 : 0;
    if (!is_our_decoder(speaker)) {
      // Another part of the process uses FFmpeg too.
      av_log_default_callback(speaker, level, format, arguments);
    }
    return;
  }
  if (!self->complaint_.empty() || (self->subject_ != nullptr && self->subject_ != speaker) ||
      (!is_fault && self->sign_.empty())) {
    return;
  }
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  if (const std::string_view line(text.data()); is_fault || line.starts_with(self->sign_)) {
    self->complaint_ = line.substr(0, line.find_last_not_of(".!\n ") + 1);
  }
}

std::string error_text(int code) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(code, text.data(), text.size());
  return text.data();
}

}  // namespace foveal::video
