#include "engine/engine.h"

#include <future>
#include <new>

#include "core/stopwatch.h"

namespace foveal {
namespace {

/// Lets the other workers go on for a while behind one slow frame.
constexpr std::size_t kJobsForEachWorker = 4;

Outcome perform(const Job& job, const Settings& settings, Stream& stream) {
  try {
    Stopwatch stopwatch;
    const Frame frame = job.read(settings);
    const double read_ms = stopwatch.lap();
    Result result = stream.run(frame);
    result.ms.read = read_ms;
    if (job.finish) {
      job.finish(frame, result);
    }
    return result;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorCode::bad_image, "there is not enough memory for this image");
  } catch (const std::exception& error) {
    return Error(ErrorCode::runtime_failed, error.what());
  }
}

}  // namespace

Engine::Engine(const Recipe& recipe, int most_streams) : recipe_(recipe, most_streams) {
  std::vector<std::future<std::unique_ptr<Stream>>> warming(recipe_.settings.run.streams);
  for (auto& stream : warming) {
    stream = std::async(std::launch::async, [this] { return std::make_unique<Stream>(recipe_); });
  }
  for (auto& stream : warming) {
    streams_.push_back(stream.get());
  }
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

void Engine::submit(Job job) {
  std::unique_lock lock(mutex_);
  delivered_.wait(lock, [this] { return slots_.size() < kJobsForEachWorker * streams_.size(); });
  slots_.push_back({std::move(job)});
  ++unclaimed_;
  submitted_.notify_one();
}

void Engine::drain() {
  std::unique_lock lock(mutex_);
  delivered_.wait(lock, [this] { return slots_.empty(); });
}

void Engine::work(Stream& stream) {
  std::unique_lock lock(mutex_);
  for (;;) {
    submitted_.wait(lock, [this] { return unclaimed_ > 0 || stopping_; });
    if (unclaimed_ == 0) {
      return;
    }
    // A deque's elements stay where they are while others come and go at its ends.
    Slot& slot = slots_[slots_.size() - unclaimed_--];
    lock.unlock();
    Outcome outcome = perform(slot.job, recipe_.settings, stream);
    slot.job.read = nullptr;
    lock.lock();
    slot.outcome = std::move(outcome);
    deliver_in_order(lock);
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
