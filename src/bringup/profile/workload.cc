#include "bringup/profile/workload.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/errors.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "io/decode_file.h"
#include "io/depth.h"
#include "io/folders.h"
#include "io/raw.h"
#include "sources/source.h"

namespace foveal::profile {
namespace {

/// More than any cache holds, so that a frame is as cold as a camera's.
constexpr std::size_t kMostRawBytes = 64 << 20;

std::vector<Input> load_raw(const std::vector<std::string>& files, const RawFormat& format,
                            const ReadOptions& options) {
  const std::size_t most = divide_up(kMostRawBytes, buffer_size(format.spec));
  std::vector<Input> inputs;
  for (const std::string& file : files) {
    RawReader reader(file, format, options.max_megapixels);
    for (std::optional<Image> frame; inputs.size() < most && (frame = reader.next());) {
      frame->bits = checked_bits(*frame, options);
      inputs.push_back({file, [image = *frame](const ReadPlan&) { return image; }});
    }
  }
  return inputs;
}

/// A live frame is due when it has arrived.
Frame await_frame(const Input& input, Sample& sample) {
  const video::VideoFrame frame = input.await();
  sample.idle_ms = ms_between(sample.begin, Clock::now()) - frame.ms;
  sample.due = sample.begin = after(sample.begin, sample.idle_ms);
  return frame.upright();
}

/// Hands frames to an engine, and waits for them before it goes. They are in no sequence, so that
/// no frame's time includes another's.
class Feeder {
 public:
  Feeder(EngineImpl& engine, std::vector<Result>* results) : engine_(engine), results_(results) {}
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;
  ~Feeder() { engine_.drain(); }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

  void submit(const Input& input, std::size_t index, std::optional<Clock::time_point> due) {
    await_room();
    const std::size_t number = samples_.size();
    Sample* sample = &samples_.emplace_back(Sample{index});
    Request request = stored_request({}, [&input, sample, due](const ReadPlan& reading) -> Frame {
      sample->begin = Clock::now();
      sample->due = due.value_or(sample->begin);
      return input.await ? await_frame(input, *sample) : input.read(reading);
    });
    request.sequence.clear();
    engine_.submit(std::move(request), [this, &input, sample, number](Answer answer) {
      take(input, number, *sample, std::move(answer.outcome));
    });
  }

  Samples finish(const Pace& pace) {
    engine_.drain();
    if (!errors_.empty() && !pace.is_stopped()) {
      throw Error(errors_.begin()->second);
    }
    std::erase_if(samples_, [](const Sample& one) { return one.end == Clock::time_point(); });
    return std::move(samples_);
  }

 private:
  /// Enough to keep the workers busy, and so few that a run ends soon after its time.
  void await_room() {
    constexpr std::size_t kBatchesForEachWorker = 4;
    const Description& recipe = engine_.description();
    std::unique_lock lock(mutex_);
    answered_.wait(
        lock, [&] { return unanswered_ < kBatchesForEachWorker * recipe.streams * recipe.batch; });
    ++unanswered_;
  }

  void take(const Input& input, std::size_t number, Sample& sample, Outcome outcome) {
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    if (auto* result = std::get_if<Result>(&outcome)) {
      sample.end = now;
      sample.ms = result->ms;
      sample.ms.read -= sample.idle_ms;
      if (results_ != nullptr) {
        results_->resize(std::max(results_->size(), number + 1));
        (*results_)[number] = std::move(*result);
      }
    } else {
      errors_.emplace(number, with_source(input.name, std::get<Error>(outcome)));
      has_failed_ = true;
    }
    --unanswered_;
    answered_.notify_one();
  }

  EngineImpl& engine_;
  std::vector<Result>* results_;
  Samples samples_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::size_t unanswered_ = 0;
  /// By the frame's number.
  std::map<std::size_t, Error> errors_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

std::vector<Input> open_inputs(const std::vector<std::string>& paths, const std::string& raw,
                               const ReadOptions& options) {
  if (!raw.empty()) {
    return load_raw(paths == std::vector<std::string>{"-"} ? paths : list_images(paths, {true}),
                    RawFormat::parse(raw), options);
  }
  std::vector<Input> inputs;
  for (const std::string& path : list_images(paths)) {
    inputs.push_back(
        {path, [path](const ReadPlan& reading) { return read_for_model(path, reading); }});
  }
  return inputs;
}

double Samples::wall_ms() const {
  return ms_between(std::ranges::min(*this, {}, &Sample::due).due,
                    std::ranges::max(*this, {}, &Sample::end).end);
}

Samples drive(EngineImpl& engine, std::span<const Input> inputs, const Pace& pace,
              const Progress& progress, std::vector<Result>* results) {
  constexpr std::size_t kPercent = 100;
  constexpr double kLookForStopMs = 100;
  Feeder feeder(engine, results);
  const Clock::time_point start = Clock::now();
  std::optional<Clock::time_point> shown;
  for (std::size_t i = 0; !feeder.has_failed(); ++i) {
    const double due_at = pace.rate > 0 ? i / pace.rate : 0;
    const double seconds = std::max(due_at, ms_between(start, Clock::now()) / 1e3);
    const double share = std::min(static_cast<double>(i) / pace.frames,
                                  pace.seconds > 0 ? seconds / pace.seconds : 1);
    if (share >= 1 && (!pace.whole_passes || i % inputs.size() == 0)) {
      break;
    }
    if (!shown || ms_between(*shown, Clock::now()) > 100) {
      shown = Clock::now();
      progress(std::min(share, 0.99) * kPercent, kPercent);
    }
    if (pace.ends_by && pace.ends_by(after(start, 1e3 * due_at))) {
      break;
    }
    std::optional<Clock::time_point> due;
    if (pace.rate > 0) {
      due = after(start, 1e3 * due_at);
      while (Clock::now() < *due && !pace.is_stopped()) {
        std::this_thread::sleep_until(std::min(*due, after(Clock::now(), kLookForStopMs)));
      }
    }
    if (pace.is_stopped()) {
      break;
    }
    feeder.submit(inputs[i % inputs.size()], i % inputs.size(), due);
  }
  progress(kPercent, kPercent);
  return feeder.finish(pace);
}

Distribution distribution(const Samples& samples, const std::function<double(const Sample&)>& ms) {
  std::vector<double> sorted(samples.size());
  std::ranges::transform(samples, sorted.begin(), ms);
  std::ranges::sort(sorted);
  const auto percentile = [&](std::size_t percent) {
    return sorted[divide_up<std::size_t>(sorted.size() * percent, 100) - 1];
  };
  return {std::reduce(sorted.begin(), sorted.end()) / sorted.size(), percentile(50), percentile(90),
          percentile(99), sorted.back()};
}

bool has_emulated_device(const LoadedRecipe& loaded) {
  return is_emulated(loaded.model->device()) ||
         std::ranges::any_of(status_of(loaded.later),
                             [](const DeviceStatus& later) { return is_emulated(later.device); });
}

void require_real_devices(const LoadedRecipe& loaded) {
  if (has_emulated_device(loaded)) {
    fail(ErrorCode::device_missing,
         "the NPU is emulated here, so its times would mean nothing; measure on the board");
  }
}

}  // namespace foveal::profile
