// A stand-in for HailoRT. Its network gives its input's values, and their first pixel. With NMS, it
// gives for each channel, as a class, a box around each pixel above the score's threshold.

#include <algorithm>
#include <cstring>
#include <deque>

#include "backends/hailo/api.h"
#include "stand_in.h"

using namespace foveal::hailo;
using namespace stand_in;

namespace {

constexpr Status kInvalidArgument{2};
constexpr Status kTooSmall{5};
constexpr Status kInvalidOperation{6};
constexpr int kRoundRobin = 1;
constexpr int kMostBoxes = 4;

using Frame = std::vector<std::uint8_t>;

struct Hef {};
struct Stream;

struct Device {
  std::string id;
  bool is_configured;
  std::vector<Stream*> streams;
};

struct Stream {
  Device* device;
  StreamInfo info;
  bool is_input;
  bool is_busy;
  float threshold;
  std::deque<Frame> waiting;
};

/// For each chip in use, the group of each virtual device on it.
std::multimap<std::string, std::string> groups;

bool has_nms() { return setting("NMS") != 0; }

StreamInfo stream_info(std::string_view name, Order order, std::array<std::uint32_t, 4> shape) {
  const bool is_scaled = name != "net/image" || setting("SCALED") != 0;
  StreamInfo info{.format = {order == Order::nms_by_class ? Type::f32 : Type::u8, order},
                  .shape = shape,
                  .zero_point = is_scaled ? 64.F : 0.F,
                  .scale = is_scaled ? 0.5F : 1.F};
  // The steps of an input that takes pixels span those that it was calibrated on.
  if (!is_scaled) {
    info.scale = static_cast<float>(setting("BRIGHTEST", 255)) / 255;
  }
  std::ranges::copy(name, info.name.begin());
  return info;
}

std::vector<StreamInfo> stream_infos(bool inputs) {
  if (inputs) {
    return {stream_info("net/image", Order{setting("INPUT_ORDER", 1)}, {kHeight, kWidth, 3})};
  }
  if (has_nms()) {
    return {stream_info("net/nms", Order::nms_by_class, {3, kMostBoxes, 3 * kMostBoxes})};
  }
  return {stream_info("net/corner", Order::nc, {1, 1, 3}),
          stream_info("net/values", Order::fcr, {kHeight, kWidth, 3})};
}

Status make_settings(void* network, bool inputs, Type type, StreamSettings* settings,
                     std::size_t* count) {
  expect(get<Device>(network).is_configured, "the network must be configured");
  const std::vector<StreamInfo> infos = stream_infos(inputs);
  if (std::exchange(*count, infos.size()) < infos.size()) {
    return kTooSmall;
  }
  for (const StreamInfo& info : infos) {
    *settings++ = {info.name, {type, Order::automatic}, 10000, 2};
  }
  return Status::ok;
}

Status create_streams(void* network, bool inputs, const StreamSettings* settings, std::size_t count,
                      void** streams) {
  const std::vector<StreamInfo> infos = stream_infos(inputs);
  expect(count == infos.size(), "all streams must be made at once");
  auto& device = get<Device>(network);
  for (std::size_t i = 0; i < count; ++i) {
    expect(settings[i].name == infos[i].name, "the settings must be the network's own");
    expect(settings[i].format.type == (inputs ? Type::u8 : Type::f32), "bytes in, floats out");
    device.streams.push_back(create(Stream{&device, infos[i], inputs, false, 0.2F}));
    // HailoRT does not keep the order of the settings either.
    streams[count - 1 - i] = device.streams.back();
  }
  return Status::ok;
}

Status release_streams(bool inputs, void* const* streams, std::size_t count) {
  for (void* handle : std::span(streams, count)) {
    const auto& stream = get<Stream>(handle);
    expect(stream.is_input == inputs, "inputs and outputs each have their own function");
    std::erase(get<Device>(stream.device).streams, handle);
    destroy<Stream>(handle);
  }
  return Status::ok;
}

std::vector<float> find_boxes(const Frame& frame, float threshold) {
  std::vector<float> packed;
  for (int channel = 0; channel < 3; ++channel) {
    const std::size_t count = packed.size();
    packed.push_back(0);
    for (int i = 0; i < kArea && packed[count] < kMostBoxes; ++i) {
      const float score = static_cast<float>(frame[3 * i + channel]) / 255;
      const auto [row, column] = std::div(i, kWidth);
      if (score > threshold) {
        packed.insert(packed.end(),
                      {row / float{kHeight}, column / float{kWidth}, (row + 1) / float{kHeight},
                       (column + 1) / float{kWidth}, score});
        ++packed[count];
      }
    }
  }
  packed.resize(3 * (1 + 5 * kMostBoxes), 99);
  return packed;
}

std::vector<float> infer(const Stream& output, const Frame& frame) {
  if (has_nms()) {
    return find_boxes(frame, output.threshold);
  }
  const StreamInfo input = stream_infos(true)[0];
  std::vector<float> values(output.info.format.order == Order::nc ? 3 : frame.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (static_cast<float>(frame[i]) - input.zero_point) * input.scale;
  }
  return values;
}

void use_alone(Stream& stream) {
  expect(!std::exchange(stream.is_busy, true), "a stream is for one thread at a time");
  take_time();
  stream.is_busy = false;
}

}  // namespace

extern "C" {

Status hailo_get_library_version(Version* version) {
  *version = {4, static_cast<std::uint32_t>(setting("MINOR", 23)), 0};
  return Status::ok;
}

const char* hailo_get_status_message(Status status) {
  return status == Status{8} ? "HAILO_INTERNAL_FAILURE" : nullptr;
}

Status hailo_scan_devices(void* unused, DeviceId* ids, std::size_t* count) {
  const std::size_t devices = setting("DEVICES", 2);
  if (unused != nullptr || std::exchange(*count, devices) < devices) {
    return kInvalidArgument;
  }
  for (std::size_t i = 0; i < devices; ++i) {
    std::ranges::copy("0000:0" + std::to_string(i + 1) + ":00.0", ids[i].text.begin());
  }
  return Status{fault("hailo_scan_devices")};
}

Status hailo_init_vdevice_params(DeviceSettings* settings) {
  *settings = {1, nullptr, kRoundRobin, "UNIQUE", false};
  return Status::ok;
}

Status hailo_create_vdevice(DeviceSettings* settings, void** device) {
  expect(settings->count == 1 && settings->scheduling == kRoundRobin,
         "without the scheduler, a network must be activated");
  if (const int code = fault("hailo_create_vdevice")) {
    return Status{code};
  }
  const std::string id = settings->ids->text.data();
  const auto user = groups.find(id);
  if (user != groups.end() && (user->second != settings->group || user->second == "UNIQUE")) {
    return Status::device_in_use;
  }
  note("device " + id);
  groups.emplace(id, settings->group);
  *device = create(Device{id});
  return Status::ok;
}

Status hailo_release_vdevice(void* device) {
  expect(get<Device>(device).streams.empty(), "its streams must go first");
  groups.erase(groups.find(get<Device>(device).id));
  destroy<Device>(device);
  return Status::ok;
}

Status hailo_create_hef_file(void** hef, const char* path) {
  expect(file_starts_with(path, "\1HEF"), "the model must be a HEF");
  if (const int code = fault("hailo_create_hef_file")) {
    return Status{code};
  }
  *hef = create<Hef>();
  return Status::ok;
}

Status hailo_release_hef(void* hef) {
  destroy<Hef>(hef);
  return Status::ok;
}

Status hailo_configure_vdevice(void* device, void* hef, void* /*settings*/, void** networks,
                               std::size_t* count) {
  get<Hef>(hef);
  const std::size_t held = setting("NETWORKS", 1);
  if (std::exchange(*count, held) < held) {
    return kTooSmall;
  }
  get<Device>(device).is_configured = true;
  std::fill_n(networks, held, device);
  return Status{fault("hailo_configure_vdevice")};
}

Status hailo_make_input_vstream_params(void* network, bool /*unused*/, Type type,
                                       StreamSettings* settings, std::size_t* count) {
  return make_settings(network, true, type, settings, count);
}

Status hailo_make_output_vstream_params(void* network, bool /*unused*/, Type type,
                                        StreamSettings* settings, std::size_t* count) {
  return make_settings(network, false, type, settings, count);
}

Status hailo_create_input_vstreams(void* network, const StreamSettings* settings, std::size_t count,
                                   void** streams) {
  return create_streams(network, true, settings, count, streams);
}

Status hailo_create_output_vstreams(void* network, const StreamSettings* settings,
                                    std::size_t count, void** streams) {
  const int code = fault("hailo_create_output_vstreams");
  return code != 0 ? Status{code} : create_streams(network, false, settings, count, streams);
}

Status hailo_release_input_vstreams(void* const* streams, std::size_t count) {
  return release_streams(true, streams, count);
}

Status hailo_release_output_vstreams(void* const* streams, std::size_t count) {
  return release_streams(false, streams, count);
}

Status hailo_get_input_vstream_info(void* stream, StreamInfo* info) {
  *info = get<Stream>(stream).info;
  return get<Stream>(stream).is_input ? Status::ok : kInvalidArgument;
}

Status hailo_get_output_vstream_info(void* stream, StreamInfo* info) {
  *info = get<Stream>(stream).info;
  return get<Stream>(stream).is_input ? kInvalidArgument : Status::ok;
}

Status hailo_vstream_set_nms_score_threshold(void* stream, float threshold) {
  get<Stream>(stream).threshold = threshold;
  return setting("FIXED_NMS") != 0 ? kInvalidOperation : Status::ok;
}

Status hailo_vstream_set_nms_iou_threshold(void* stream, float threshold) {
  note("iou " + std::to_string(threshold));
  return get<Stream>(stream).is_input || setting("FIXED_NMS") != 0 ? kInvalidOperation : Status::ok;
}

Status hailo_vstream_write_raw_buffer(void* stream, const void* data, std::size_t size) {
  auto& input = get<Stream>(stream);
  expect(input.is_input && size == 3 * kArea, "an input takes one whole frame");
  use_alone(input);
  const auto held = lock();
  const auto* bytes = static_cast<const std::uint8_t*>(data);
  for (Stream* output : input.device->streams) {
    if (!output->is_input) {
      output->waiting.emplace_back(bytes, bytes + size);
    }
  }
  return Status::ok;
}

Status hailo_vstream_read_raw_buffer(void* stream, void* data, std::size_t size) {
  auto& output = get<Stream>(stream);
  use_alone(output);
  const auto held = lock();
  expect(!output.waiting.empty(), "a read needs a frame that was written");
  if (const int code = fault("hailo_vstream_read_raw_buffer")) {
    return Status{code};
  }
  const std::vector<float> values = infer(output, output.waiting.front());
  output.waiting.pop_front();
  expect(size == values.size() * sizeof(float), "an output gives one whole frame");
  std::memcpy(data, values.data(), size);
  return Status::ok;
}

}  // extern "C"
