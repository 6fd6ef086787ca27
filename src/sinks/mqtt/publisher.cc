#include "sinks/mqtt/publisher.h"

#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>

#include "core/descriptor.h"
#include "core/errors.h"
#include "core/stopwatch.h"

namespace foveal::mqtt {
namespace {

/// libmosquitto's own limit, beyond which it would keep a queue too.
constexpr std::size_t kMostUnacknowledged = 20;
constexpr std::chrono::milliseconds kFirstPause{100};
constexpr std::chrono::milliseconds kLongestPause{2'000};
constexpr std::chrono::seconds kClosingPatience{3};

}  // namespace

class Publisher::Courier {
 public:
  Courier(MqttOptions options, Message will)
      : options_(std::move(options)), will_(std::move(will)), backlog_{options_.buffer} {
    const Session proof(options_, will_);
  }

  void add(Message message) {
    const std::scoped_lock lock(mutex_);
    if (message.is_retained) {
      retained_ = std::move(message);
      is_retained_due_ = true;
    } else {
      backlog_.push(std::move(message));
    }
    eventfd_write(wake_.get(), 1);
  }

  void run() {
    std::unique_lock lock(mutex_);
    for (auto pause = kFirstPause; !is_done_; pause = std::min(2 * pause, kLongestPause)) {
      const bool is_last_try = is_closing_;
      lock.unlock();
      const std::optional error = error_of([this] { converse(); });
      lock.lock();
      pause = status_.fault.empty() ? kFirstPause : pause;
      status_.fault = error ? error->what() : "";
      take_back_unacknowledged();
      is_done_ = !error || is_last_try;
      changed_.wait_for(lock, pause, [this] { return is_closing_; });
    }
    changed_.notify_all();
  }

  /// Returns whether `run` is at its end.
  bool close() {
    add(will_);
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, kClosingPatience, [this] { return is_done_; });
  }

  SinkStatus status() const {
    const std::scoped_lock lock(mutex_);
    SinkStatus status = status_;
    const std::size_t undelivered =
        backlog_.items.size() +
        std::ranges::count(sent_, false, [](const auto& one) { return one.second.is_retained; });
    (is_closing_ ? status.lost : status.waiting) = undelivered;
    status.lost += backlog_.lost;
    return status;
  }

 private:
  /// Returns once it is closing and all is delivered.
  void converse() {
    Session session(options_, will_);
    session.connect();
    while (!session.is_accepted()) {
      session.work(-1);
    }
    std::unique_lock lock(mutex_);
    status_.fault.clear();
    is_retained_due_ = retained_.is_retained;
    while (!is_closing_ || is_retained_due_ || !backlog_.items.empty() || !sent_.empty()) {
      eventfd_t wakes = 0;
      eventfd_read(wake_.get(), &wakes);
      send_more(session);
      lock.unlock();
      const std::vector<int> acknowledged = session.work(wake_.get());
      lock.lock();
      for (const int id : acknowledged) {
        if (const auto one = std::ranges::find(sent_, id, &Sent::first); one != sent_.end()) {
          status_.delivered += one->second.is_retained ? 0 : 1;
          sent_.erase(one);
        }
      }
    }
    session.disconnect();
  }

  /// The socket never blocks, so the lock may be held.
  void send_more(Session& session) {
    // The will comes last.
    if (is_retained_due_ && sent_.size() < kMostUnacknowledged &&
        (!is_closing_ || backlog_.items.empty())) {
      sent_.emplace_back(session.publish(retained_), retained_);
      is_retained_due_ = false;
    }
    for (; sent_.size() < kMostUnacknowledged && !backlog_.items.empty();
         backlog_.items.pop_front()) {
      const int id = session.publish(backlog_.items.front());
      sent_.emplace_back(id, std::move(backlog_.items.front()));
    }
  }

  void take_back_unacknowledged() {
    std::deque<Message> again;
    for (auto& [id, message] : std::exchange(sent_, {})) {
      if (!message.is_retained) {
        again.push_back(std::move(message));
      }
    }
    backlog_.put_back(std::move(again));
  }

  using Sent = std::pair<int, Message>;

  const MqttOptions options_;
  const Message will_;
  const Descriptor wake_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Backlog<Message> backlog_;
  /// With their ids.
  std::deque<Sent> sent_;
  Message retained_;
  bool is_retained_due_ = false;
  SinkStatus status_;
  bool is_closing_ = false;
  bool is_done_ = false;
};

Publisher::Publisher(MqttOptions options, Message will)
    : courier_(std::make_shared<Courier>(std::move(options), std::move(will))),
      thread_(&Courier::run, courier_) {}

void Publisher::publish(Message message) { courier_->add(std::move(message)); }

void Publisher::close() {
  if (thread_.joinable()) {
    courier_->close() ? thread_.join() : thread_.detach();
  }
}

SinkStatus Publisher::status() const { return courier_->status(); }

}  // namespace foveal::mqtt
