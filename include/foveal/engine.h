#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "foveal/image.h"
#include "foveal/recipe.h"
#include "foveal/result.h"

#pragma GCC visibility push(default)
namespace foveal {

using Outcome = std::variant<Result, Error>;

/// How one request is to be treated.
struct RequestOptions {
  /// From the call to the answer, in place of the recipe's engine.deadline_ms. Zero is none.
  std::optional<std::chrono::duration<double, std::milli>> deadline;
  /// Goes before the others that wait, and never waits for a batch.
  bool urgent = false;
};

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
};

struct RejectsStatus {
  std::uint64_t saved = 0;
  std::uint64_t lost = 0;
  /// Why the latest was lost. It is empty again once a minute has passed and another was saved.
  std::string fault;
};

struct EngineStatus {
  Health health = Health::ok;
  /// Requests in the queue, and on a device.
  std::size_t waiting = 0;
  std::size_t running = 0;
  std::vector<DeviceStatus> devices;
  RejectsStatus rejects;
  /// It is down, and trying again will not mend that.
  bool needs_restart = false;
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

  /// Loads the model and its fallbacks, and warms them up.
  explicit Engine(const Recipe& recipe);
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

  /// Waits until no request is unanswered, and no reject unwritten.
  void drain();

  [[nodiscard]] EngineStatus status() const;
  /// Class names by class; empty if neither the recipe nor the model has any.
  [[nodiscard]] const std::vector<std::string>& labels() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
