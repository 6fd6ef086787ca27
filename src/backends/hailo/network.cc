#include "backends/hailo/network.h"

#include "core/fail.h"

namespace foveal::hailo {
namespace {

Owned open_hef(const std::filesystem::path& path) {
  void* hef = nullptr;
  check(api().hailo_create_hef_file(&hef, path.c_str()), "hailo_create_hef_file");
  return {hef, api().hailo_release_hef};
}

/// The device owns the result, and its scheduler activates it.
void* configure(void* device, void* hef) {
  std::array<void*, kMostNetworks> networks{};
  std::size_t count = networks.size();
  check(api().hailo_configure_vdevice(device, hef, nullptr, networks.data(), &count),
        "hailo_configure_vdevice");
  if (count != 1) {
    fail(ErrorCode::bad_model, "it holds {} network groups; compile one into each HEF", count);
  }
  return networks[0];
}

template <class Describe, class Create, class Inspect>
void open_streams(void* network, Type type, Describe describe, Create create, Inspect inspect,
                  Network::Streams& streams) {
  std::vector<StreamSettings> settings(kMostStreams);
  std::size_t count = settings.size();
  check(describe(network, false, type, settings.data(), &count), "hailo_make_vstream_params");
  std::vector<void*> handles(count);
  check(create(network, settings.data(), count, handles.data()), "hailo_create_vstreams");
  streams.handles = std::move(handles);
  // They need not come back in the order of their settings.
  for (void* handle : streams.handles) {
    check(inspect(handle, &streams.infos.emplace_back()), "hailo_get_vstream_info");
  }
}

}  // namespace

Network::Streams::~Streams() {
  if (!handles.empty()) {
    release_(handles.data(), handles.size());
  }
}

Network::Network(const std::filesystem::path& path, int device)
    : device_(open_device(device)),
      hef_(open_hef(path)),
      inputs_(api().hailo_release_input_vstreams),
      outputs_(api().hailo_release_output_vstreams) {
  void* network = configure(device_.get(), hef_.get());
  open_streams(network, Type::u8, api().hailo_make_input_vstream_params,
               api().hailo_create_input_vstreams, api().hailo_get_input_vstream_info, inputs_);
  // Each feature of an output may have its own scale, which only the runtime can apply.
  open_streams(network, Type::f32, api().hailo_make_output_vstream_params,
               api().hailo_create_output_vstreams, api().hailo_get_output_vstream_info, outputs_);
}

void Network::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  read(write(inputs), outputs);
}

std::uint64_t Network::write(std::span<const Tensor> inputs) {
  const std::scoped_lock lock(write_mutex_);
  require_in_step();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::span bytes = inputs[i].bytes();
    check_transfer(
        api().hailo_vstream_write_raw_buffer(inputs_.handles[i], bytes.data(), bytes.size()),
        "hailo_vstream_write_raw_buffer");
  }
  return frames_written_++;
}

void Network::read(std::uint64_t frame, std::span<const Tensor> outputs) {
  std::unique_lock lock(read_mutex_);
  turn_.wait(lock, [&] { return frames_read_ == frame; });
  // The next reader starts when the lock is released, also by an exception.
  ++frames_read_;
  turn_.notify_all();
  require_in_step();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::span bytes = outputs[i].bytes();
    check_transfer(
        api().hailo_vstream_read_raw_buffer(outputs_.handles[i], bytes.data(), bytes.size()),
        "hailo_vstream_read_raw_buffer");
  }
}

void Network::check_transfer(Status status, std::string_view call) {
  if (status != Status::ok) {
    has_failed_ = true;
    check(status, call);
  }
}

void Network::require_in_step() const {
  if (has_failed_) {
    fail(
        ErrorCode::runtime_failed,
        "the NPU failed on an earlier frame, so its results are out of step; load the model again");
  }
}

}  // namespace foveal::hailo
