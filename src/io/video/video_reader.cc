// The public VideoReader.

#include <filesystem>
#include <utility>

#include "core/fail.h"
#include "core/threads.h"
#include "foveal/video.h"
#include "io/files.h"
#include "io/video/medium.h"
#include "io/video/reader.h"

namespace foveal {
namespace {

video::Medium required_medium(const Address& address) {
  if (const std::optional medium = video::medium_of(address)) {
    return *medium;
  }
  // It says best why a file cannot be opened.
  const InputFile file(address.shown(), ErrorCode::bad_image);
  fail(ErrorCode::bad_image, "{} is no video", file.name());
}

}  // namespace

struct VideoReader::State {
  State(const Address& address, const ReadOptions& options)
      : name(address.shown()),
        reader(address, required_medium(address), {.threads = thread_budget()}, options) {}

  std::string name;
  video::Reader reader;
  std::size_t count = 0;
};

VideoReader::VideoReader(const std::string& source, const ReadOptions& options)
    : state_(std::make_unique<State>(Address(source), options)) {}
VideoReader::VideoReader(VideoReader&&) noexcept = default;
VideoReader& VideoReader::operator=(VideoReader&&) noexcept = default;
VideoReader::~VideoReader() = default;

std::optional<VideoFrame> VideoReader::next() {
  while (const std::optional frame = state_->reader.next()) {
    const std::size_t number = state_->count++;
    if (!frame->left_out.empty()) {
      warn(fmt::format("{}: {}", state_->name, frame->left_out));
    }
    if (frame->loss.empty()) {
      return VideoFrame{frame->upright(), {state_->name, number, frame->time}};
    }
    warn_once("lost " + state_->name,
              fmt::format("{}: frames are left out, because {}", state_->name, frame->loss));
  }
  return std::nullopt;
}

}  // namespace foveal
