#include "engine/engine.h"

#include <future>
#include <new>

namespace foveal {
namespace {

/// Lets the other workers go on for a while behind one slow frame.
constexpr std::size_t kJobsForEachWorker = 4;

/// What `work` throws, if anything.
template <class Work>
std::optional<Error> attempt(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorCode::bad_image, "there is not enough memory for this image");
  } catch (const std::exception& error) {
    return Error(ErrorCode::runtime_failed, error.what());
  }
}

}  // namespace

Error naming(std::string_view source, const Error& error) {
  return std::string_view(error.what()).starts_with(source)
             ? error
             : Error(error.code(), std::string(source) + ": " + error.what());
}

Engine::Engine(const Recipe& recipe, int most_streams) : recipe_(recipe, most_streams) {
  std::vector<std::future<std::unique_ptr<Stream>>> warming(recipe_.settings.run.streams);
  for (auto& stream : warming) {
    stream = std::async(std::launch::async, [this] { return std::make_unique<Stream>(recipe_); });
  }
  for (auto& stream : warming) {
    streams_.push_back(stream.get());
  }
  batch_ = streams_.front()->prove_batch();
  try {
    for (const auto& stream : streams_) {
      workers_.emplace_back([this, &stream] { work(*stream); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

Engine::~Engine() { stop(); }

void Engine::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  submitted_.notify_all();
  for (std::thread& worker : workers_) {
    worker.join();
  }
}

void Engine::record(std::vector<std::vector<Span>>& spans) {
  const std::scoped_lock lock(mutex_);
  spans.assign(streams_.size(), {});
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    streams_[i]->spans = &spans[i];
  }
}

void Engine::submit(Job job) {
  std::unique_lock lock(mutex_);
  delivered_.wait(lock,
                  [this] { return slots_.size() < kJobsForEachWorker * streams_.size() * batch_; });
  slots_.push_back({std::move(job)});
  ++unclaimed_;
  submitted_.notify_one();
}

void Engine::drain() {
  std::unique_lock lock(mutex_);
  delivered_.wait(lock, [this] { return slots_.empty(); });
}

void Engine::work(Stream& stream) {
  std::vector<Slot*> claimed;
  std::vector<Outcome> outcomes;
  std::unique_lock lock(mutex_);
  for (;;) {
    submitted_.wait(lock, [this] { return unclaimed_ > 0 || stopping_; });
    if (unclaimed_ == 0) {
      return;
    }
    // A deque's elements stay where they are while others come and go at its ends.
    for (claimed.clear(); claimed.size() < batch_ && unclaimed_ > 0;) {
      claimed.push_back(&slots_[slots_.size() - unclaimed_--]);
    }
    lock.unlock();
    perform(claimed, stream, outcomes);
    lock.lock();
    for (std::size_t i = 0; i < claimed.size(); ++i) {
      claimed[i]->outcome = std::move(outcomes[i]);
    }
    deliver_in_order(lock);
  }
}

void Engine::perform(std::span<Slot* const> slots, Stream& stream,
                     std::vector<Outcome>& outcomes) const {
  outcomes.assign(slots.size(), Result());
  // For each frame that could be read, its slot's index and the time that it took.
  std::vector<Frame> frames;
  std::vector<std::pair<std::size_t, double>> reads;
  Stopwatch stopwatch(stream.spans);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const auto read = std::exchange(slots[i]->job.read, nullptr);
    const std::optional error = attempt([&] { frames.push_back(read(recipe_.settings)); });
    const double ms = stopwatch.lap("read");
    if (error) {
      outcomes[i] = *error;
    } else {
      reads.emplace_back(i, ms);
    }
  }
  // Where a batch fails, each frame runs alone, so that only the one at fault has an error.
  std::vector<Result> together;
  if (frames.size() > 1) {
    attempt([&] { together = stream.run(frames); });
  }
  for (std::size_t k = 0; k < frames.size(); ++k) {
    const std::size_t i = reads[k].first;
    const std::optional error = attempt([&] {
      Result result = together.empty() ? stream.run(frames[k]) : std::move(together[k]);
      result.ms.read = reads[k].second;
      if (slots[i]->job.finish) {
        slots[i]->job.finish(frames[k], result);
      }
      outcomes[i] = std::move(result);
    });
    if (error) {
      outcomes[i] = *error;
    }
  }
}

void Engine::deliver_in_order(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(delivering_, true)) {
    return;
  }
  while (!slots_.empty()) {
    const Slot& slot = slots_.front();
    if (!slot.outcome) {
      break;
    }
    lock.unlock();
    slot.job.deliver(*slot.outcome);
    lock.lock();
    slots_.pop_front();
    delivered_.notify_all();
  }
  delivering_ = false;
}

}  // namespace foveal
