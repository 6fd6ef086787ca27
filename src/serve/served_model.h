#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/scheduler.h"
#include "serve/metrics.h"

namespace foveal::serve {

/// One name, and the recipe that it stands for at present. Any thread may call it.
class ServedModel {
 public:
  /// `load` reads the recipe, now and at each reload.
  ServedModel(std::string name, std::function<Recipe()> load, Metrics& metrics);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// A request keeps one from its submission to its reply, so that a reload cannot come between.
  [[nodiscard]] std::shared_ptr<Scheduler> scheduler() const;

  /// Runs the jobs and waits for them all. A refusal is that job's outcome. Once `is_abandoned`
  /// holds, the images that still wait are skipped.
  std::vector<Outcome> run(Scheduler& scheduler, std::vector<Job> jobs,
                           const std::function<bool()>& is_abandoned);

  /// Loads and warms the recipe beside the old one, which then answers what it has accepted. If
  /// this throws, nothing has changed. One thread at a time.
  void reload();

  /// Adds the figures that describe this moment.
  void report(Metrics& snapshot) const;

 private:
  void count(const Outcome& outcome);

  std::string name_;
  std::function<Recipe()> load_;
  Metrics& metrics_;

  mutable std::mutex mutex_;
  std::shared_ptr<Scheduler> scheduler_;
  /// Those of the schedulers before this one, by device.
  std::vector<std::uint64_t> past_outages_;
};

}  // namespace foveal::serve
