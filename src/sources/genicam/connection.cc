#include "sources/genicam/connection.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "core/errors.h"
#include "core/fail.h"
#include "io/codecs/codec.h"
#include "sources/genicam/features.h"

namespace foveal::aravis {
namespace {

/// For the frames that wait or run, and the one that the page shows.
constexpr double kPoolBytes = 256e6;
constexpr double kFewestBuffers = 8;
constexpr double kMostBuffers = 32;

using SharedFlag = std::shared_ptr<std::atomic<bool>>;

void note_loss(void* /*device*/, void* flag) { **static_cast<SharedFlag*>(flag) = true; }
void delete_flag(void* flag, void* /*closure*/) { delete static_cast<SharedFlag*>(flag); }

/// Aravis's heartbeat waits behind our last command, and so may tell of a loss just after it. If it
/// then held the last reference, it would have to join itself.
void close_camera(void* camera) {
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  api().g_object_unref(camera);
}

RawFormat format_of(void* camera, double max_megapixels) {
  const char* name = call(&Api::arv_camera_get_string, camera, "PixelFormat");
  const Size size =
      checked_size(call(&Api::arv_camera_get_integer, camera, "Width"),
                   call(&Api::arv_camera_get_integer, camera, "Height"), max_megapixels);
  RawFormat format;
  if (name == nullptr || error_of([&] {
        format = RawFormat::parse(fmt::format("{}:{}x{}", name, size.width, size.height));
      })) {
    fail(ErrorCode::bad_recipe,
         "Foveal does not read the camera's {}x{} {}; set features.PixelFormat to a Mono, Bayer or "
         "RGB format",
         size.width, size.height, name != nullptr ? name : "format");
  }
  return format;
}

}  // namespace

struct Connection::Pool {
  void give_back(void* buffer) {
    const std::scoped_lock lock(mutex);
    if (stream) {
      api().arv_stream_push_buffer(stream.get(), buffer);
    } else {
      api().g_object_unref(buffer);
    }
  }

  std::mutex mutex;
  Object stream;
};

Connection::Connection(const SourceSettings& source, double max_megapixels)
    : camera_(call(&Api::arv_camera_new, source.target.c_str()), close_camera),
      pool_(std::make_shared<Pool>()) {
  void* camera = camera_.get();
  if (camera == nullptr) {
    fail(ErrorCode::device_missing, "it was not found");
  }
  api().g_signal_connect_data(api().arv_camera_get_device(camera), "control-lost",
                              reinterpret_cast<void*>(note_loss), new SharedFlag(is_lost_),
                              reinterpret_cast<void*>(delete_flag), 0);
  // A program that was killed leaves it acquiring, with its format locked.
  call(&Api::arv_camera_stop_acquisition, camera);
  configure(camera, source);
  format_ = format_of(camera, max_megapixels);
  format_code_ = call(&Api::arv_camera_get_pixel_format, camera);
  const std::size_t payload = call(&Api::arv_camera_get_payload, camera);
  const bool is_gige = api().arv_camera_is_gv_device(camera) != 0;
  if (is_gige) {
    // It needs root, and hands packets over in blocks, some milliseconds late.
    api().arv_camera_gv_set_stream_options(camera, kNoPacketSocket);
  }
  pool_->stream.reset(call(&Api::arv_camera_create_stream, camera, nullptr, nullptr));
  if (!pool_->stream) {
    fail(ErrorCode::device_missing, "it gives no stream");
  }
  if (is_gige) {
    // The automatic size is one frame's, which leaves no room for what the kernel adds to each
    // packet.
    const int bytes = static_cast<int>(std::clamp<std::size_t>(2 * payload, 1 << 20, 1 << 28));
    api().g_object_set(pool_->stream.get(), "socket-buffer", kFixedSocketBuffer,
                       "socket-buffer-size", bytes, nullptr);
  }
  const int buffers = static_cast<int>(
      std::clamp(kPoolBytes / static_cast<double>(payload), kFewestBuffers, kMostBuffers));
  for (int i = 0; i < buffers; ++i) {
    pool_->give_back(api().arv_buffer_new_allocate(payload));
  }
  call(&Api::arv_camera_start_acquisition, camera);
}

Connection::~Connection() {
  if (!is_lost()) {
    error_of([this] { call(&Api::arv_camera_stop_acquisition, camera_.get()); });
  }
  // Closing it may take seconds, for which no frame that goes back should wait.
  std::unique_lock lock(pool_->mutex);
  const Object stream = std::move(pool_->stream);
  lock.unlock();
}

void Connection::trigger() {
  const std::optional error =
      error_of([this] { call(&Api::arv_camera_software_trigger, camera_.get()); });
  if (error) {
    *is_lost_ = true;
    throw Error(ErrorCode::device_missing, error->what());
  }
}

std::optional<Capture> Connection::await(Clock::time_point until) {
  const auto microseconds =
      static_cast<std::uint64_t>(std::max(1e3 * ms_between(Clock::now(), until), 1.0));
  void* buffer = api().arv_stream_timeout_pop_buffer(pool_->stream.get(), microseconds);
  if (buffer == nullptr) {
    return std::nullopt;
  }
  std::shared_ptr<void> owner(buffer, [pool = pool_](void* used) { pool->give_back(used); });
  Capture capture = capture_of(buffer);
  capture.owner = std::move(owner);
  return capture;
}

Capture Connection::capture_of(void* buffer) const {
  if (api().arv_buffer_get_status(buffer) != kBufferSuccess) {
    return {"the frame is incomplete: some of its packets were lost"};
  }
  std::size_t size = 0;
  const void* pixels = api().arv_buffer_get_image_data(buffer, &size);
  if (pixels == nullptr || api().arv_buffer_get_image_pixel_format(buffer) != format_code_ ||
      Size{api().arv_buffer_get_image_width(buffer), api().arv_buffer_get_image_height(buffer)} !=
          format_.spec.size()) {
    return {"the frame has another size or format than the camera was set to"};
  }
  Capture capture{.id = api().arv_buffer_get_frame_id(buffer), .format = format_};
  int row_padding = 0;
  int end_padding = 0;
  api().arv_buffer_get_image_padding(buffer, &row_padding, &end_padding);
  if (row_padding > 0) {
    const std::size_t rows = format_.spec.height;
    capture.format.stride =
        static_cast<std::ptrdiff_t>((format_.frame_size() + rows - 1) / rows) + row_padding;
  }
  if (size < capture.format.frame_size()) {
    return {"the frame is incomplete: it has too few bytes"};
  }
  capture.bytes = {static_cast<std::uint8_t*>(const_cast<void*>(pixels)),
                   capture.format.frame_size()};
  const std::chrono::nanoseconds begun(api().arv_buffer_get_system_timestamp(buffer));
  const auto age = std::chrono::system_clock::now().time_since_epoch() - begun;
  capture.arrived = Clock::now() -
                    std::clamp<Clock::duration>(
                        age, {}, begun.count() > 0 ? std::chrono::hours(1) : std::chrono::hours(0));
  return capture;
}

int frames_between(std::uint64_t from, std::uint64_t to) {
  constexpr int kIds = 65'535;
  const int ahead = (static_cast<int>(to % kIds) - static_cast<int>(from % kIds) + kIds) % kIds;
  return ahead > kIds / 2 ? ahead - kIds : ahead;
}

}  // namespace foveal::aravis
