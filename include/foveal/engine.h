#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "foveal/description.h"
#include "foveal/image.h"
#include "foveal/recipe.h"
#include "foveal/request.h"
#include "foveal/result.h"

#pragma GCC visibility push(default)
namespace foveal {

enum class Health {
  ok,        ///< The first choice works, and so does each device that shares its load.
  degraded,  ///< One of those is out of service and another does its work, or rejects are lost.
  down,      ///< No device works, so every request fails at once.
};

std::string_view name(Health health);

/// The first choice of a recipe, or one of its fallbacks.
struct DeviceStatus {
  /// As in a Result. The names are empty for a device that has never loaded.
  int fallback = 0;
  std::string backend;
  std::string device;
  /// Why it is out of service; empty while it works.
  std::string fault;
  /// How many results it has given, and how often it went out of service.
  std::uint64_t frames = 0;
  std::uint64_t outages = 0;
  /// For a later model, the name of its [[then]], after those of any that it is part of.
  std::string then;
};

struct RejectsStatus {
  std::uint64_t saved = 0;
  std::uint64_t lost = 0;
  /// Why the latest was lost. It is empty again once a minute has passed and another was saved.
  std::string fault;
};

struct EngineStatus {
  Health health = Health::ok;
  /// The same, whatever becomes of rejects.
  Health device_health = Health::ok;
  /// Requests in the queue, and on a device.
  std::size_t waiting = 0;
  std::size_t running = 0;
  std::vector<DeviceStatus> devices;
  RejectsStatus rejects;
  /// It is down, and trying again will not mend that.
  bool needs_restart = false;
  /// Those of the later models. Their `frames` count crops.
  std::vector<DeviceStatus> later;
};

/// The recipe's [engine] table, as far as it concerns a caller.
struct QueueOptions {
  /// The most requests that wait.
  std::size_t capacity = 64;
  WhenFull when_full = WhenFull::wait;
  /// 0 is none.
  double deadline_ms = 0;
};

/// Runs frames for any number of threads, with the queue, the batches, the deadlines and the
/// failover that the recipe describes.
///
/// `submit` either throws `busy`, or accepts the request, which is then answered exactly once.
class Engine {
 public:
  /// Runs on one of the engine's threads, or within `submit`. Several may run at once, in any
  /// order. It should be quick, and must not drain or destroy the engine.
  using Callback = std::function<void(Outcome)>;

  /// Loads the model and its fallbacks, and warms them up. A caller that never has more than
  /// `max_streams` frames in flight leaves the spare threads to work within each frame.
  explicit Engine(const Recipe& recipe, int max_streams = std::numeric_limits<int>::max());
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  /// Answers all that it has accepted.
  ~Engine();

  /// The pixels are shared, not copied. They must stay unchanged until the engine lets go of them,
  /// which after a `timeout` may be later than the answer.
  std::future<Result> submit(Image frame, const RequestOptions& options = {});
  void submit(Image frame, Callback callback, const RequestOptions& options = {});
  /// The engine reads the image, as the recipe's [input] table says.
  std::future<Result> submit(std::filesystem::path image, const RequestOptions& options = {});
  void submit(std::filesystem::path image, Callback callback, const RequestOptions& options = {});

  /// The general form. In a `sequence`, a request that finds no room waits or is answered with an
  /// error in its turn. The callbacks of all sequences run one at a time, on a thread of their own,
  /// and may take long: requests then wait, or are dropped, so that memory stays bounded.
  void submit(Request request, std::function<void(Answer)> callback);

  /// With [track], ends one sequence, or all, after its requests so far. For each that had a frame,
  /// the callback gets the parts that were still in view. It also works after `close`.
  void finish(const std::function<void(SourceEnd)>& callback,
              const std::optional<std::string>& sequence = {});
  /// The same, and waits for them.
  std::vector<SourceEnd> finish(const std::optional<std::string>& sequence = {});

  /// Starts the requests that wait now for their batches to fill.
  void flush();
  /// Waits until no request is unanswered, and no reject unwritten.
  void drain();
  /// Waits only for the rejects.
  void await_rejects();
  /// From now on `submit` throws, also where it is waiting for room in a sequence.
  void close();

  [[nodiscard]] EngineStatus status() const;
  /// Of the first device that loaded.
  [[nodiscard]] const Description& description() const;
  [[nodiscard]] const QueueOptions& queue() const;
  [[nodiscard]] const std::vector<std::string>& labels() const { return description().labels; }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
