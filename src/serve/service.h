#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "sensors/monitor.h"
#include "serve/message.h"
#include "serve/options.h"
#include "serve/route.h"
#include "serve/served_model.h"

namespace foveal::serve {

/// The models, and the routes that lead to them. Any thread may call it.
class Service {
 public:
  /// Loads and warms every model. The references must outlive it.
  Service(const Options& options, Metrics& metrics, const MemoryBudget& budget, bool is_loopback);

  [[nodiscard]] std::list<ServedModel>& models() { return models_; }

  /// A request for a model counts as accepted for as long as its plan lives.
  Plan plan(const Head& head);

  /// From now on readiness fails and new work is refused. Returns when the accepted work is done.
  void drain();

 private:
  class Admission;

  void require_no_other_site(const Head& head) const;
  void require_allowed(const Route& route, const Head& head) const;
  [[nodiscard]] bool is_authorized(const Head& head) const;
  [[nodiscard]] bool is_draining() const;
  [[nodiscard]] Reply describe(const Route& route, const Head& head) const;
  [[nodiscard]] Reply liveness() const;
  [[nodiscard]] Reply readiness(const ServedModel* only, bool with_devices) const;
  [[nodiscard]] Reply metrics_reply() const;
  Reply recorded(const Route& route, Reply reply);

  const Options& options_;
  Metrics& metrics_;
  const MemoryBudget& budget_;
  bool is_loopback_;
  std::list<ServedModel> models_;
  /// A scrape waits so long for a source, and then goes without it.
  mutable sensors::Monitor monitor_{{.patience_ms = 500}};

  mutable std::mutex mutex_;
  std::condition_variable finished_;
  std::size_t admitted_ = 0;
  bool is_draining_ = false;
};

}  // namespace foveal::serve
