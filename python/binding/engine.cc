// What the Python class Engine is built on. No worker ever waits for the GIL: answers gather in a
// mailbox, from which a Python thread takes them.

#include <nanobind/stl/string.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>

#include "arguments.h"
#include "core/stop.h"
#include "core/stopwatch.h"
#include "foveal/engine.h"
#include "results.h"

namespace foveal::python {
namespace {

/// So that a short queue does not refuse whenever Python is slow to wake.
constexpr std::size_t kSpareLetters = 64;

class Mailbox {
 public:
  struct Letter {
    std::uint64_t id;
    Answer answer;
  };

  /// Nothing stands for the end.
  void post(std::optional<Letter> letter) {
    const std::scoped_lock lock(mutex_);
    letters_.push_back(std::move(letter));
    arrived_.notify_one();
  }

  std::optional<Letter> take() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return !letters_.empty(); });
    std::optional letter = std::move(letters_.front());
    letters_.pop_front();
    taken_.notify_all();
    return letter;
  }

  /// Answers pile up behind callbacks that are slower than the model.
  void require_room(std::size_t most, bool may_wait) {
    std::unique_lock lock(mutex_);
    if (!may_wait && letters_.size() >= most) {
      fail(ErrorCode::busy, "{} answers wait for their callbacks", letters_.size());
    }
    taken_.wait(lock, [&] { return letters_.size() < most; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable taken_;
  std::deque<std::optional<Letter>> letters_;
};

/// The mailbox gets its end after the last answer, whichever thread is the last to use the engine.
struct Running {
  Running(const Recipe& recipe, Mailbox& answers)
      : mailbox(answers), engine(std::make_unique<Engine>(recipe)) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    engine.reset();
    mailbox.post({});
  }

  Mailbox& mailbox;
  std::unique_ptr<Engine> engine;
};

nb::object fault_or_none(const std::string& fault) {
  return fault.empty() ? nb::none() : nb::object(to_str(fault));
}

nb::list devices_to_python(const std::vector<DeviceStatus>& devices) {
  nb::list all;
  for (const DeviceStatus& one : devices) {
    all.append(nb::make_tuple(one.fallback, one.backend, one.device, fault_or_none(one.fault),
                              one.frames, one.outages, to_str(one.then)));
  }
  return all;
}

class NativeEngine {
 public:
  explicit NativeEngine(const Recipe& recipe) {
    without_gil([&] { shared_->running = std::make_shared<Running>(recipe, shared_->mailbox); });
    description_ = shared_->running->engine->description();
    queue_ = shared_->running->engine->queue();
  }
  NativeEngine(const NativeEngine&) = delete;
  NativeEngine& operator=(const NativeEngine&) = delete;

  ~NativeEngine() {
    if (is_inherited()) {
      std::ignore = shared_.release();
    }
  }

  /// A forked child has none of the engine's threads.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  void submit(std::uint64_t id, nb::handle image, Format format, std::optional<double> deadline_ms,
              bool urgent, bool in_callback, nb::handle origin) {
    // A warning that is raised must not hide that the request was accepted.
    issue_warnings();
    const Clock::time_point arrived = Clock::now();
    Request request = request_for(image, format, description_);
    request.options = {.urgent = urgent, .arrived = arrived};
    if (!origin.is_none()) {
      Origin given = origin_from(origin);
      request.sequence = given.source;
      given.source = given.source.empty() ? request.origin.source : given.source;
      request.origin = std::move(given);
    }
    if (deadline_ms) {
      request.options.deadline.emplace(*deadline_ms);
    }
    const bool may_wait = queue_.when_full == WhenFull::wait && !in_callback;
    if (!may_wait && queue_.when_full == WhenFull::wait) {
      request.options.when_full = WhenFull::refuse;
    }
    use([&](Engine& engine) {
      // A callback's own request follows an answer that it took, so it adds nothing to the pile.
      if (!in_callback) {
        shared_->mailbox.require_room(queue_.capacity + kSpareLetters, may_wait);
      }
      engine.submit(std::move(request), [&mailbox = shared_->mailbox, id](Answer answer) {
        mailbox.post(Mailbox::Letter{id, std::move(answer)});
      });
    });
  }

  nb::object next_answer() {
    std::optional<Mailbox::Letter> letter;
    {
      const GilReleased released;
      letter = shared_->mailbox.take();
    }
    if (!letter) {
      return nb::none();
    }
    letter->answer.enforce_deadline("behind the callbacks of earlier answers");
    const Answer& answer = letter->answer;
    if (const auto* result = std::get_if<Result>(&answer.outcome)) {
      return nb::make_tuple(letter->id, to_python(*result));
    }
    const nb::object exception = to_exception(std::get<Error>(answer.outcome));
    if (!answer.late_parts.empty()) {
      exception.attr("parts") = to_python(answer.late_parts);
    }
    return nb::make_tuple(letter->id, exception);
  }

  nb::list finish(const std::optional<std::string>& source) {
    std::vector<SourceEnd> endings;
    use([&](Engine& engine) { endings = engine.finish(source); });
    return to_python(endings);
  }

  [[nodiscard]] bool has_tracks() const { return description_.has_tracks; }

  void flush() {
    use([](Engine& engine) { engine.flush(); });
  }

  void await_rejects() {
    use([](Engine& engine) { engine.await_rejects(); });
  }

  void close() {
    std::shared_ptr last = std::move(shared_->running);
    const GilReleased released;
    last.reset();
  }

  nb::tuple status() {
    EngineStatus now;
    use([&](const Engine& engine) { now = engine.status(); });
    const auto& [saved, lost, fault] = now.rejects;
    return nb::make_tuple(name(now.health), now.waiting, now.running,
                          devices_to_python(now.devices),
                          nb::make_tuple(saved, lost, fault_or_none(fault)), now.needs_restart,
                          devices_to_python(now.later));
  }

  [[nodiscard]] nb::list labels() const { return to_strs(description_.labels); }

 private:
  void use(const std::function<void(Engine&)>& work) {
    require(!is_inherited(), "an Engine does not survive a fork; make it in the child process");
    std::shared_ptr held = shared_->running;
    require(held != nullptr, "the Engine is closed");
    const GilReleased released;
    const std::shared_ptr running = std::move(held);
    work(*running->engine);
  }

  struct Shared {
    Mailbox mailbox;
    /// Guarded by the GIL.
    std::shared_ptr<Running> running;
  };

  pid_t process_ = getpid();
  std::unique_ptr<Shared> shared_ = std::make_unique<Shared>();
  Description description_;
  QueueOptions queue_;
};

}  // namespace

void bind_engine(nb::module_& module) {
  using namespace nb::literals;
  module.def("issue_warnings", issue_warnings);
  module.def("die_of", stop::die_of, "signal"_a);
  nb::class_<NativeEngine>(module, "Engine")
      .def(nb::init<const Recipe&>(), "recipe"_a)
      .def("submit", &NativeEngine::submit, "id"_a, "image"_a.none(), "format"_a.none(),
           "deadline_ms"_a.none(), "urgent"_a, "in_callback"_a, "origin"_a.none())
      .def("finish", &NativeEngine::finish, "source"_a.none())
      .def("has_tracks", &NativeEngine::has_tracks)
      .def("next_answer", &NativeEngine::next_answer)
      .def("flush", &NativeEngine::flush)
      .def("await_rejects", &NativeEngine::await_rejects)
      .def("close", &NativeEngine::close)
      .def("status", &NativeEngine::status)
      .def("labels", &NativeEngine::labels)
      .def("is_inherited", &NativeEngine::is_inherited);
}

}  // namespace foveal::python
