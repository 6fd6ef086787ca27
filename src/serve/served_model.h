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
  ServedModel(std::string name, std::function<Recipe()> load, Metrics& metrics);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// A request keeps one from its submission to its reply, so that a reload cannot come between.
  [[nodiscard]] std::shared_ptr<Engine> engine() const;

  /// Runs the requests and waits for them all. A refusal is that request's answer. Once the client
  /// has hung up, the images that still wait are skipped.
  Answers run(Engine& engine, std::vector<Request> requests, const Head& head);

  /// As the engine's, and counts the parts.
  std::vector<SourceEnd> finish(Engine& engine, const std::optional<std::string>& camera);

  /// Loads and warms the recipe beside the old one, which then answers what it has accepted. If
  /// this throws, nothing has changed. One thread at a time.
  void reload();

  /// Adds the figures that describe this moment.
  void report(Metrics& snapshot) const;

  /// Waits until no reject is unwritten, whatever a reload is doing.
  void drain();
  /// Both since the start.
  [[nodiscard]] RejectsStatus rejects() const;
  [[nodiscard]] std::string summary() const;

 private:
  void count(const Answer& answer);
  void count(std::span<const Part> parts);
  /// Waits for all that it has. No client is there for its last parts, so they go to the log.
  void retire(Engine& engine);

  std::string name_;
  std::function<Recipe()> load_;
  Metrics& metrics_;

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
};

}  // namespace foveal::serve
