#include "serve/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <system_error>
#include <thread>

#include "core/errors.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "serve/message.h"

namespace foveal::serve {
namespace {

constexpr Metric kConnections{"foveal_connections", "gauge", "Open connections."};
constexpr Metric kShed{"foveal_connections_shed_total", "counter",
                       "At the limit of connections: new ones refused, and slow or idle ones cut."};

/// A client that has kept the server waiting for this long gives way to a new one.
constexpr double kGivesWayAfterMs = 1'000;
constexpr double kRefusedLingerMs = 2'000;
constexpr std::size_t kMostLingering = 256;
/// For models, libraries and saved frames.
constexpr std::size_t kOtherFiles = 128;

void switch_on(int socket, int level, int option) {
  const int on = 1;
  setsockopt(socket, level, option, &on, sizeof on);
}

void allow_open_files(int connections) {
  const rlim_t needed = connections + kMostLingering + kOtherFiles;
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
    limit.rlim_cur = needed;
    require(setrlimit(RLIMIT_NOFILE, &limit) == 0,
            "{} connections need {} open files, and the system allows {}; lower --max-connections",
            connections, needed, limit.rlim_max);
  }
}

Descriptor listen_on(const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found);
  require(status == 0, "--host '{}' is no address: {}", host, gai_strerror(status));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  int cause = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Descriptor taken(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    // This lets a restart have the port at once, and unlike SO_REUSEPORT lets nobody share it.
    switch_on(taken.get(), SOL_SOCKET, SO_REUSEADDR);
    if (bind(taken.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        listen(taken.get(), SOMAXCONN) == 0) {
      return taken;
    }
    cause = errno;
    require(cause != EADDRINUSE,
            "port {} of {} is in use; choose another with --port, or 0 for any", port, host);
  }
  fail(ErrorCode::bad_argument, "cannot listen on port {} of {}: {}", port, host,
       std::generic_category().message(cause));
}

}  // namespace

Listener::Listener(const Options& options, Metrics& metrics)
    : options_(options),
      metrics_(metrics),
      socket_(listen_on(options.host, options.port)),
      stopping_(eventfd(0, EFD_CLOEXEC)) {
  allow_open_files(options.max_connections);
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host_text{};
  std::array<char, NI_MAXSERV> port_text{};
  getsockname(socket_.get(), address, &size);
  getnameinfo(address, size, host_text.data(), host_text.size(), port_text.data(), port_text.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  const std::string host = host_text.data();
  port_ = std::stoi(port_text.data());
  is_loopback_ = host.starts_with("127.") || host == "::1";
  url_ =
      fmt::format("http://{}:{}", storage.ss_family == AF_INET6 ? '[' + host + ']' : host, port_);
  for (const char* how : {"refused", "cut"}) {
    metrics_.add(kShed, {{"how", how}}, 0);
  }
}

void Listener::stop() const { eventfd_write(stopping_.get(), 1); }

void Listener::run(const Handler& handle) {
  while (wait_for_client()) {
    reap();
    accept_one(handle);
  }
  // Those in the backlog have sent their requests, and would otherwise be reset.
  for (int left = SOMAXCONN; left > 0 && accept_one(handle);) {
    --left;
  }
  socket_ = Descriptor();
  sessions_.clear();
}

/// Returns within a second, and false if the server is to stop.
bool Listener::wait_for_client() {
  std::vector<pollfd> watched{{stopping_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
  for (const Refused& each : refused_) {
    watched.push_back({each.socket.get(), POLLIN, 0});
  }
  poll(watched.data(), watched.size(), 1000);
  for (std::size_t i = 0; i < refused_.size(); ++i) {
    const pollfd& client = watched[i + 2];
    if (client.revents != 0) {
      const Clock::time_point last = after(refused_[i].since, 1000 * options_.client_timeout_s);
      refused_[i].until = discard_input(client.fd) > 0
                              ? std::min(last, after(Clock::now(), kRefusedLingerMs))
                              : Clock::time_point();
    }
  }
  std::erase_if(refused_, [now = Clock::now()](const Refused& each) { return each.until < now; });
  return watched[0].revents == 0;
}

bool Listener::accept_one(const Handler& handle) {
  Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (client.get() < 0) {
    if (errno != EAGAIN) {
      // Files or memory may have run out, and the client is still there to wake the listener.
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  }
  switch_on(client.get(), IPPROTO_TCP, TCP_NODELAY);
  const std::scoped_lock lock(mutex_);
  if (!make_room()) {
    refuse(std::move(client));
    return true;
  }
  Session& session =
      sessions_.emplace_back(std::move(client), stopping_.get(), options_.client_timeout_s);
  const auto converse = [this, &session, &handle] {
    metrics_.add(kConnections, {});
    if (const std::optional error = error_of([&] { handle(session.connection); })) {
      warn_once("connection", fmt::format("a connection failed: {}", error->what()));
    }
    const std::scoped_lock ending(mutex_);
    session.connection.close();
    session.has_ended = true;
    metrics_.add(kConnections, {}, -1);
  };
  if (const std::optional error = error_of([&] { session.thread.emplace(converse); })) {
    warn_once("thread", fmt::format("there is no thread for a connection: {}", error->what()));
    refuse(session.connection.close());
    sessions_.pop_back();
  }
  return true;
}

bool Listener::make_room() {
  int open = 0;
  Session* slowest = nullptr;
  Clock::time_point since = after(Clock::now(), -kGivesWayAfterMs);
  for (Session& session : sessions_) {
    if (session.has_ended || session.is_cut_off) {
      continue;
    }
    ++open;
    if (const Clock::time_point time = session.connection.waiting_since(); time < since) {
      since = time;
      slowest = &session;
    }
  }
  if (open < options_.max_connections) {
    return true;
  }
  if (slowest != nullptr) {
    shutdown(slowest->connection.socket(), SHUT_RDWR);
    slowest->is_cut_off = true;
    metrics_.add(kShed, {{"how", "cut"}});
  }
  return slowest != nullptr;
}

void Listener::refuse(Descriptor socket) {
  const Reply reply =
      error_reply({ErrorCode::busy, fmt::format("all {} connections are in use (--max-connections)",
                                                options_.max_connections)});
  const std::string text = fmt::format(
      "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n"
      "Content-Type: {}\r\nContent-Length: {}\r\n\r\n{}",
      reply.type, reply.body.size(), reply.body);
  metrics_.add(kShed, {{"how", "refused"}});
  send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
  shutdown(socket.get(), SHUT_WR);
  if (refused_.size() == kMostLingering) {
    refused_.pop_front();
  }
  refused_.push_back({std::move(socket), Clock::now(), after(Clock::now(), kRefusedLingerMs)});
}

void Listener::reap() {
  const std::scoped_lock lock(mutex_);
  sessions_.remove_if([](const Session& session) { return session.has_ended; });
}

}  // namespace foveal::serve
