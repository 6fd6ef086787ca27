#include "foveal/engine.h"

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <string_view>
#include <variant>

#include "api/engine_impl.h"
#include "core/fail.h"
#include "io/decode_file.h"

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

EngineImpl::Callback for_outcome(Engine::Callback callback) {
  require(callback != nullptr, "the callback is empty");
  return [callback = std::move(callback)](Answer answer) { callback(std::move(answer.outcome)); };
}

}  // namespace

struct Engine::State : EngineImpl {
  using EngineImpl::EngineImpl;
};

std::string_view name(Health health) {
  switch (health) {
    case Health::ok: return "ok";
    case Health::degraded: return "degraded";
    case Health::down: break;
  }
  return "down";
}

Engine::Engine(const Recipe& recipe, int max_streams) {
  require(max_streams > 0, "max_streams must be 1 or more, not {}", max_streams);
  state_ = std::make_unique<State>(recipe, max_streams, EngineMode::production);
}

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
  state_->submit({.read = [frame = std::move(frame)](const ReadPlan&) { return frame; },
                  .options = options,
                  .borrows_pixels = true},
                 for_outcome(std::move(callback)));
}

void Engine::submit(std::filesystem::path image, Callback callback, const RequestOptions& options) {
  Request request{.origin = {image}, .options = options};
  request.read = [path = std::move(image)](const ReadPlan& reading) {
    return read_for_model(path, reading);
  };
  state_->submit(std::move(request), for_outcome(std::move(callback)));
}

void Engine::submit(Request request, std::function<void(Answer)> callback) {
  state_->submit(std::move(request), std::move(callback));
}

void Engine::finish(const std::function<void(SourceEnd)>& callback,
                    const std::optional<std::string>& sequence) {
  state_->finish(callback, sequence);
}

std::vector<SourceEnd> Engine::finish(const std::optional<std::string>& sequence) {
  require(!state_->scheduler().callbacks().is_inside(),
          "an engine's callback cannot wait for that engine");
  std::vector<SourceEnd> endings;
  const auto all_given = std::make_shared<std::promise<void>>();
  const std::future done = all_given->get_future();
  {
    // The last copy of the callback goes once it has been called for every sequence.
    const std::shared_ptr<void> last(nullptr, [all_given](void*) { all_given->set_value(); });
    finish([&endings, last](SourceEnd ending) { endings.push_back(std::move(ending)); }, sequence);
  }
  flush();
  done.wait();
  return endings;
}

void Engine::flush() { state_->scheduler().flush(); }

void Engine::drain() { state_->drain(); }

void Engine::await_rejects() { state_->await_rejects(); }

void Engine::close() { state_->close(); }

EngineStatus Engine::status() const { return state_->status(); }

const Description& Engine::description() const { return state_->description(); }

const QueueOptions& Engine::queue() const { return state_->scheduler().queue(); }

}  // namespace foveal
