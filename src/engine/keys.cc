#include "engine/keys.h"

namespace foveal {

const Table<EngineSettings>& engine_table() {
  using namespace values;
  using E = EngineSettings;
  using Q = QueueOptions;
  using T = Table<E>;
  constexpr Number kBackoff{1, kMilliseconds.high};
  static const T table({
      T::key<&E::batch_delay_ms>("run.batch_delay_ms", kMilliseconds,
                                 "How long a frame may wait for others to fill its batch."),
      T::key<&E::timeout_ms>("run.timeout_ms", kMilliseconds,
                             "A device has hung if one call takes longer; 0 is never."),
      T::key<&E::share>("run.share", Flag(),
                        "In a fallback: take work also while the first choice is well."),
      T::key<&E::queue, &Q::capacity>("engine.queue", whole(1, 100'000),
                                      "The most requests that may wait."),
      T::key<&E::queue, &Q::when_full>("engine.when_full",
                                       Choice<WhenFull>{{"wait", WhenFull::wait},
                                                        {"refuse", WhenFull::refuse},
                                                        {"drop-oldest", WhenFull::drop_oldest}},
                                       "What becomes of one more."),
      T::key<&E::queue, &Q::deadline_ms>("engine.deadline_ms", kMilliseconds,
                                         "The time from a request to its answer; 0 is any."),
      T::key<&E::retry_ms>("engine.retry_ms", kBackoff,
                           "The first pause before a failed device is tried again."),
      T::key<&E::max_retry_ms>("engine.max_retry_ms", kBackoff, "Each pause doubles, up to this."),
  });
  return table;
}

}  // namespace foveal
