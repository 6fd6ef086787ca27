#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "api/tracked_sources.h"
#include "engine/reorder_buffer.h"
#include "engine/scheduler.h"
#include "sinks/reject_saver.h"

namespace foveal {

/// What is behind an Engine, whose members are described there. It takes a request through the
/// layers: the scheduler runs it, the judge gives its verdict, the sinks save it, and the reorder
/// buffer delivers it, past its source's follower. The bring-up tools use it directly, to measure
/// one device.
class EngineImpl {
 public:
  using Callback = std::function<void(Answer)>;

  EngineImpl(const Recipe& recipe, int max_streams, EngineMode mode,
             const ModelLoader& load = load_model);
  EngineImpl(const EngineImpl&) = delete;
  EngineImpl& operator=(const EngineImpl&) = delete;
  ~EngineImpl();

  void submit(Request request, Callback callback);
  void finish(const std::function<void(SourceEnd)>& callback,
              const std::optional<std::string>& sequence);
  void drain();
  void await_rejects();
  void close();

  [[nodiscard]] EngineStatus status() const;
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] Scheduler& scheduler() const { return *scheduler_; }
  /// Only for a measurement.
  [[nodiscard]] const LoadedRecipe& recipe() const { return scheduler_->recipe(); }

 private:
  /// One request, from its submission to its answer.
  struct Pending;
  using PendingRef = std::shared_ptr<Pending>;

  // The steps, in their order.
  std::optional<Error> reserve_slot(const Request& request, Pending& pending);
  void schedule(Request request, const PendingRef& pending);
  void judge(const PendingRef& pending, Completion completion);
  void save(const PendingRef& pending, std::optional<Frame> frame);
  void answer(const PendingRef& pending);
  /// With [track], on the thread that delivers.
  void follow(Pending& pending);

  std::atomic<bool> is_closed_ = false;
  /// These three outlive the scheduler's threads, which call them. The first is null if no rejects
  /// are saved, and the second if nothing is tracked.
  std::unique_ptr<RejectSaver> rejects_;
  std::unique_ptr<TrackedSources> tracked_;
  std::unique_ptr<ReorderBuffer> order_;
  std::unique_ptr<Scheduler> scheduler_;
  Description description_;
};

}  // namespace foveal
