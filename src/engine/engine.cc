#include "foveal/engine.h"

#include "core/fail.h"
#include "engine/scheduler.h"
#include "pipeline/reading.h"

namespace foveal {
namespace {

template <class Input>
std::future<Result> promised(Engine& engine, Input input, const RequestOptions& options) {
  const auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> future = promise->get_future();
  const auto keep = [promise](Outcome outcome) {
    if (const auto* error = std::get_if<Error>(&outcome)) {
      promise->set_exception(std::make_exception_ptr(*error));
    } else {
      promise->set_value(std::get<Result>(std::move(outcome)));
    }
  };
  engine.submit(std::move(input), keep, options);
  return future;
}

}  // namespace

struct Engine::State : Scheduler {
  using Scheduler::Scheduler;
};

std::string_view name(Health health) {
  switch (health) {
    case Health::ok: return "ok";
    case Health::degraded: return "degraded";
    case Health::down: break;
  }
  return "down";
}

Engine::Engine(const Recipe& recipe) : state_(std::make_unique<State>(recipe, Duty::produce)) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

std::future<Result> Engine::submit(Image frame, const RequestOptions& options) {
  return promised(*this, std::move(frame), options);
}

std::future<Result> Engine::submit(std::filesystem::path image, const RequestOptions& options) {
  return promised(*this, std::move(image), options);
}

void Engine::submit(Image frame, Callback callback, const RequestOptions& options) {
  require(callback != nullptr, "the callback is empty");
  state_->submit({.read = [frame = std::move(frame)](const Settings&) { return frame; },
                  .deliver = std::move(callback),
                  .request = options,
                  .borrows_pixels = true});
}

void Engine::submit(std::filesystem::path image, Callback callback, const RequestOptions& options) {
  require(callback != nullptr, "the callback is empty");
  Job job{.deliver = std::move(callback), .request = options, .source = {image}};
  job.read = [path = std::move(image)](const Settings& settings) {
    return read_frame(path, settings);
  };
  state_->submit(std::move(job));
}

void Engine::drain() { state_->drain(); }

EngineStatus Engine::status() const { return state_->status(); }

const std::vector<std::string>& Engine::labels() const {
  return state_->description().settings.labels;
}

}  // namespace foveal
