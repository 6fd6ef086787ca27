#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "foveal/engine.h"
#include "results/parts.h"
#include "serve/message.h"
#include "serve/metrics.h"
#include "station/station.h"

namespace foveal::serve {

struct Answers {
  std::vector<Answer> each;
  /// For their images and tensors.
  MemoryLease lease;
};

/// One name, and the recipe that it stands for at present. Any thread may call it.
class ServedModel {
 public:
  /// `load` reads the recipe, now and at each reload.
  ServedModel(std::string name, std::function<Recipe()> load, Metrics& metrics,
              std::function<void(std::string_view)> note);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// A request keeps one from its submission to its reply, so that a reload cannot come between.
  [[nodiscard]] std::shared_ptr<Engine> engine() const;
  /// Null for a recipe with no [[source]].
  [[nodiscard]] station::Station* station() const { return station_.get(); }

  /// Runs the requests and waits for them all. A refusal is that request's answer. Once the client
  /// has hung up, the images that still wait are skipped.
  Answers run(Engine& engine, std::vector<Request> requests, const Head& head);

  /// As the engine's, and counts the parts.
  std::vector<SourceEnd> finish(Engine& engine, const std::optional<std::string>& camera);

  /// Loads and warms the recipe beside the old one, which then answers what it has accepted. If
  /// this throws, nothing has changed.
  void reload();
  /// The same after a change to the recipe's files, with no other reload in between. If that
  /// returns true and the reload fails, `take_back` is called.
  void reload_after(const std::function<bool()>& change, const std::function<void()>& take_back);

  /// Adds the figures that describe this moment.
  void report(Metrics& snapshot) const;

  /// Waits until no reject is unwritten, whatever a reload is doing.
  void drain();
  /// Both since the start.
  [[nodiscard]] RejectsStatus rejects() const;
  [[nodiscard]] std::string summary() const;

 private:
  void replace_engine();
  void count(const Answer& answer);
  void count(std::span<const Part> parts);
  /// Waits for all that it has. No client is there for its last parts, so they go to the log.
  void retire(Engine& engine);

  std::string name_;
  std::function<Recipe()> load_;
  Metrics& metrics_;

  std::mutex reload_mutex_;
  mutable std::mutex mutex_;
  std::shared_ptr<Engine> engine_;
  /// The one before it, until that has answered and saved all that it had.
  std::shared_ptr<Engine> retiring_;
  /// Those of the engines before these; the outages by device.
  std::vector<std::uint64_t> past_outages_;
  RejectsStatus past_rejects_;
  PartTotals parts_;
  std::atomic<std::size_t> frames_ = 0;
  std::atomic<std::size_t> ok_ = 0;
  std::atomic<std::size_t> failed_ = 0;
  /// Last, since its threads count here.
  std::unique_ptr<station::Station> station_;
};

}  // namespace foveal::serve
