#pragma once

// A backend whose devices do what a test tells them. Its model gives an image's first value.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/fail.h"
#include "engine/scheduler.h"

namespace foveal::test {

/// Holds back all that pass it until it is opened.
class Gate {
 public:
  void pass() {
    std::unique_lock lock(mutex_);
    ++arrived_;
    changed_.notify_all();
    changed_.wait(lock, [this] { return is_open_; });
  }

  void wait_for_arrivals(int count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return arrived_ >= count; });
  }

  void open() {
    const std::scoped_lock lock(mutex_);
    is_open_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int arrived_ = 0;
  bool is_open_ = false;
};

struct Call {
  /// From 1, over all loads of the device's model.
  int number;
  /// The input, with one value for each image.
  std::span<const float> values;
};

struct TestDevice {
  /// These may wait or throw.
  std::function<void(const Call&)> on_run = [](const Call&) {};
  std::function<void()> on_load = [] {};

  std::atomic<bool> gives_nan = false;

  std::atomic<int> calls = 0;
  std::atomic<int> loads = 0;
  /// The models that are loaded now, and the threads that the last was given.
  std::atomic<int> models = 0;
  std::atomic<int> threads = 0;
};

class TestSession final : public Session {
 public:
  explicit TestSession(TestDevice& device) : device_(device) {}

  const TensorView& input(std::size_t /*index*/, const Shape& shape) override {
    if (shape != input_.shape()) {
      input_ = Tensor(DType::f32, shape);
      output_ = Tensor(DType::f32, {shape[0], 1});
    }
    return input_;
  }

  std::span<const TensorView> run() override {
    device_.on_run(
        {++device_.calls,
         {static_cast<const float*>(input_.view().data), input_.view().element_count()}});
    std::ranges::copy(input_.bytes(), output_.bytes().begin());
    if (device_.gives_nan) {
      *static_cast<float*>(output_.view().data) = NAN;
    }
    return {&output_.view(), 1};
  }

 private:
  TestDevice& device_;
  Tensor input_;
  Tensor output_;
};

class TestModel final : public Model {
 public:
  TestModel(std::string name, std::shared_ptr<TestDevice> device)
      : name_(std::move(name)), device_(std::move(device)) {
    ++device_->models;
  }
  ~TestModel() override { --device_->models; }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "test"; }
  [[nodiscard]] std::string device() const override { return name_; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return std::make_unique<TestSession>(*device_);
  }

 private:
  std::string name_;
  std::shared_ptr<TestDevice> device_;
  ModelInfo info_{{{"image", DType::f32, {-1, 1, 1, 1}, Layout::nchw}},
                  {{"value", DType::f32, {-1, 1}}}};
};

/// A box with two devices, which a recipe chooses by giving their names as its model.path.
struct TestBox {
  std::shared_ptr<TestDevice> npu = std::make_shared<TestDevice>();
  std::shared_ptr<TestDevice> cpu = std::make_shared<TestDevice>();

  /// One stream on the npu with no warm-up, so that the first call is the first frame's. `keys` are
  /// dotted, and `fallback` holds those of a fallback to the cpu.
  static Recipe recipe(const std::vector<std::pair<std::string, std::string>>& keys = {},
                       const std::optional<std::string>& fallback = {}) {
    Recipe made = Recipe::parse(
        "model.path = 'npu'\ndecode.type = 'raw'\nrun = { threads = 1, warmup = 0 }\n"
        "preprocess = { fit = 'stretch', channels = 'gray', divisor = 1 }\n" +
        (fallback ? "[[fallback]]\nmodel.path = 'cpu'\n" + *fallback : ""));
    for (const auto& [key, value] : keys) {
      made.set(key, value);
    }
    return made;
  }

  [[nodiscard]] ModelLoader loader() const {
    return [box = *this](const std::filesystem::path& path, const RunOptions& options) {
      const std::shared_ptr<TestDevice>& device = path.filename() == "npu" ? box.npu : box.cpu;
      ++device->loads;
      device->threads = options.threads;
      device->on_load();
      return std::make_unique<TestModel>(path.filename(), device);
    };
  }
};

[[noreturn]] inline void die() { fail(ErrorCode::runtime_failed, "the bus is gone"); }

inline Image frame_of(int value) {
  const Image image({PixelFormat::gray, 1, 1});
  *image.row(0) = value;
  return image;
}

/// "npu 7" for a result, or an error's code.
inline std::string summary(const Outcome& outcome) {
  if (const auto* error = std::get_if<Error>(&outcome)) {
    return std::string(name(error->code()));
  }
  const auto& result = std::get<Result>(outcome);
  if (result.outputs.empty()) {
    return result.device;
  }
  return fmt::format("{} {}", result.device, result.outputs.at(0).tensor.to_floats().at(0));
}

/// For what happens on another thread. The limit is for a fault, and far above any machine's time.
inline bool eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 60'000; ++i) {
    if (holds()) {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

}  // namespace foveal::test
