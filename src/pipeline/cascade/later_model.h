#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "foveal/engine.h"
#include "pipeline/cascade/keys.h"
#include "pipeline/executors/executor.h"

namespace foveal {

/// The model of one [[then]], with its fallbacks. All the executors of a cascade share it, and any
/// thread may call it. A device that fails leaves its crops to the next, and is tried again.
class LaterModel {
 public:
  /// One of its choices, as the layer that has verdicts loads it.
  struct Loaded {
    std::shared_ptr<const LoadedModel> model;
    /// Empty for a recipe with no verdicts.
    std::function<void(Result&)> judge;
  };
  using Load = std::function<Loaded(const Entries& entries, int fallback)>;

  /// The pauses between tries, as in [engine].
  struct Retry {
    double first_ms = 1'000;
    double longest_ms = 60'000;
  };

  /// What one thread's executor wants to know of the calls that are made for it.
  struct Caller {
    /// Odd during a call.
    std::atomic<std::uint64_t> heartbeat = 0;
    std::vector<Span>* spans = nullptr;
  };

  /// Loads every choice, and throws unless one works.
  LaterModel(const LaterRecipe& recipe, Load load, Retry retry);
  LaterModel(const LaterModel&) = delete;
  LaterModel& operator=(const LaterModel&) = delete;
  ~LaterModel();

  /// One for each crop. A crop's failure is its own error, and leaves the others whole.
  std::vector<Later> run(std::span<const FramePart> crops, Caller& caller);

  [[nodiscard]] const Stated<ThenOptions>& options() const { return options_; }
  /// These are of the first choice that loaded.
  [[nodiscard]] const Resolved& resolved() const { return resolved_; }
  [[nodiscard]] bool is_judged() const { return is_judged_; }
  [[nodiscard]] std::size_t batch() const { return batch_; }
  /// Whether its own model reads a line of text, and so needs it upright.
  [[nodiscard]] bool reads_line() const { return has_field(resolved_.decoding.fields, "text"); }

  /// Appends one for each choice, and those of its own later models.
  void add_status(std::vector<DeviceStatus>& devices) const;
  /// The milliseconds of all its stages since the last call.
  double take_ms() { return total_ms_.exchange(0); }

 private:
  /// A choice that is loaded on its device.
  struct Service;
  /// A choice through its outages.
  struct Choice;

  [[nodiscard]] std::shared_ptr<Service> open(Choice& choice) const;
  /// The first that works, or else why none does.
  std::shared_ptr<Service> pick(std::string& fault);
  void take_out_of_service(Choice& choice, const std::string& why);
  void retry(Choice& choice);
  /// Returns how many of the first crops it has answered. With fewer than all, its device failed.
  std::size_t run_on(Service& service, std::span<const FramePart> crops, std::span<Later> answers,
                     Caller& caller);

  const Stated<ThenOptions> options_;
  const Load load_;
  const Retry retry_;
  Resolved resolved_;
  LaterModels nested_;
  bool is_judged_ = false;
  std::size_t batch_ = 1;
  std::atomic<double> total_ms_ = 0;

  mutable std::mutex mutex_;
  /// Last, since their loaders use the rest.
  std::list<Choice> choices_;
};

std::vector<DeviceStatus> status_of(const LaterModels& models);

}  // namespace foveal
