#include "sinks/modbus/modbus_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/select.h>

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/fail.h"
#include "sinks/station_libraries.h"

namespace foveal::modbus {
namespace {

/// One more displaces the one that has been silent longest, as that of a PLC without power is.
constexpr std::size_t kMostClients = 16;
constexpr std::size_t kBlockSize = 100;
/// The bytes before the function code. The last of them counts towards the stated length.
constexpr std::size_t kHeadSize = 7;

enum Holding : std::size_t { kPartId, kTakenId };
enum Input : std::size_t { kHeartbeat, kReady, kResultId, kVerdict, kWaiting, kAlarms };
constexpr std::size_t kCounters = 10;

const Api& api() {
  static const Api loaded = [] {
    const SharedLibrary library(modbus_library());
    return Api{FOVEAL_FOR_EACH_MODBUS_CALL(FOVEAL_LOAD_CALL)};
  }();
  return loaded;
}

std::unique_ptr<void, void (*)(void*)> new_context(const ModbusOptions& options) {
  void* context =
      api().modbus_new_tcp_pi(options.host.c_str(), std::to_string(options.port).c_str());
  if (context == nullptr) {
    fail(ErrorCode::runtime_failed, "libmodbus: {}", std::strerror(errno));
  }
  return {context, api().modbus_free};
}

std::size_t word_at(Bytes bytes, std::size_t at) { return Numbers{bytes, true}(at, 2); }

/// libmodbus reads as much as it expects of a function code, and not what the head states.
bool read_rest(int socket, Bytes message) {
  const std::size_t stated = kHeadSize - 1 + word_at(message, 4);
  if (word_at(message, 2) != 0 || stated < message.size() || stated > kLongestMessage) {
    return false;
  }
  std::array<char, kLongestMessage> rest;
  const std::size_t left = stated - message.size();
  return left == 0 || std::cmp_equal(recv(socket, rest.data(), left, MSG_WAITALL), left);
}

}  // namespace

Server::Server(ModbusOptions options) : options_(std::move(options)) {
  const auto context = new_context(options_);
  listener_ = Descriptor(api().modbus_tcp_pi_listen(context.get(), kMostClients));
  if (const int error = errno; listener_.get() < 0) {
    // An address may appear later, as at boot.
    fail(error == EACCES ? ErrorCode::bad_recipe : ErrorCode::device_missing,
         "Modbus cannot listen on port {} of {}: {}{}", options_.port, options_.host,
         std::strerror(error),
         error == EACCES
             ? "; a port below 1024 needs CAP_NET_BIND_SERVICE, so grant that or set modbus.port"
             : "");
  }
  // The port lies at the same place for both families.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  port_ = ntohs(address.sin6_port);
}

void Server::close() {
  is_closing_ = true;
  shutdown(listener_.get(), SHUT_RDWR);
  if (accepting_.joinable()) {
    accepting_.join();
  }
  while (!clients_.empty()) {
    dismiss(clients_.begin());
  }
}

void Server::start(std::vector<Block> blocks) {
  blocks_ = std::move(blocks);
  holding_.resize(kBlockSize * blocks_.size());
  accepting_ = std::thread(&Server::keep_accepting, this);
}

void Server::keep_accepting() {
  while (!is_closing_) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    Descriptor socket(
        accept4(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size, SOCK_CLOEXEC));
    // libmodbus uses select.
    if (socket.get() < 0 || socket.get() >= FD_SETSIZE) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    const Network peer = Network::of(address);
    if (options_.allow.empty() ? peer.is_loopback()
                               : std::ranges::any_of(options_.allow, [&](const Network& one) {
                                   return one.holds(peer);
                                 })) {
      error_of([&] { admit(std::move(socket), peer.text()); });
    } else if (constexpr std::uint64_t kMostTold = 10; ++refused_ <= kMostTold) {
      warn(fmt::format("Modbus refused {}, which is not in modbus.allow", peer.text()));
    }
  }
}

void Server::admit(Descriptor socket, std::string address) {
  const auto claim = [](const Client& client) {
    return std::pair(!client.has_left, client.heard_at.load());
  };
  if (clients_.size() >= kMostClients) {
    dismiss(std::ranges::min_element(clients_, {}, claim));
  }
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  Client& client = clients_.emplace_back();
  client.socket = std::move(socket);
  client.address = std::move(address);
  client.thread = std::thread([this, &client] {
    ++client_count_;
    error_of([&] { converse(client); });
    shutdown(client.socket.get(), SHUT_RDWR);
    --client_count_;
    client.has_left = true;
  });
}

void Server::dismiss(std::list<Client>::iterator client) {
  shutdown(client->socket.get(), SHUT_RDWR);
  if (client->thread.joinable()) {
    client->thread.join();
  }
  clients_.erase(client);
}

void Server::converse(Client& client) {
  const auto context = new_context(options_);
  api().modbus_set_socket(context.get(), client.socket.get());
  std::array<std::uint8_t, kLongestMessage> buffer{};
  Registers shown(holding_.size());
  const int count = static_cast<int>(shown.size());
  Mapping mapping{.input_count = count,
                  .holding_count = count,
                  .inputs = shown.data(),
                  .holding = shown.data()};
  for (int size = 0;
       std::cmp_greater(size = api().modbus_receive(context.get(), buffer.data()), kHeadSize);) {
    const Bytes message = Bytes(buffer).first(size);
    if (!read_rest(client.socket.get(), message)) {
      return;
    }
    client.heard_at = Clock::now();
    const Refusal refusal = obey(client, message.subspan(kHeadSize), shown);
    if ((refusal == Refusal::none
             ? api().modbus_reply(context.get(), buffer.data(), size, &mapping)
             : api().modbus_reply_exception(context.get(), buffer.data(), refusal)) < 0) {
      return;
    }
  }
}

Refusal Server::obey(const Client& client, Bytes request, Registers& shown) {
  const int function = request[0];
  const std::size_t first = word_at(request, 1);
  const std::size_t count = function == kWriteOne ? 1 : word_at(request, 3);
  if (function != kReadHolding && function != kReadInputs && function != kWriteOne &&
      function != kWriteSeveral) {
    return Refusal::function;
  }
  if (count < 1 || count > kMostRead ||
      (function == kWriteSeveral && request.size() != 6 + 2 * count)) {
    return Refusal::value;
  }
  if (first + count > shown.size()) {
    return Refusal::address;
  }
  const std::scoped_lock lock(mutex_);
  if (function == kReadHolding) {
    std::ranges::copy(holding_, shown.begin());
  } else if (function == kReadInputs) {
    read_inputs(client, first, count, shown);
  } else {
    return write(client, first, request.last(2 * count));
  }
  return Refusal::none;
}

Refusal Server::write(const Client& client, std::size_t first, Bytes values) {
  const std::size_t offset = first % kBlockSize;
  const std::size_t count = values.size() / 2;
  if (offset + count > kTakenId + 1) {
    return Refusal::address;
  }
  const Block& block = blocks_[first / kBlockSize];
  const std::span own = std::span(holding_).subspan(first - offset);
  const std::uint16_t part = offset == kPartId ? word_at(values, 0) : own[kPartId];
  if (part != 0 && !block.trigger) {
    return Refusal::value;
  }
  if (offset + count > kTakenId) {
    own[kTakenId] = word_at(values, values.size() - 2);
    block.results->take(own[kTakenId], client.address);
  }
  if (std::exchange(own[kPartId], part) != part && part != 0) {
    block.trigger(part);
  }
  return Refusal::none;
}

void Server::read_inputs(const Client& client, std::size_t first, std::size_t count,
                         Registers& shown) {
  for (std::size_t start = first / kBlockSize * kBlockSize; start < first + count;
       start += kBlockSize) {
    const Block& block = blocks_[start / kBlockSize];
    const std::span own = std::span(shown).subspan(start, kBlockSize);
    std::ranges::fill(own, 0);
    const Readings now = block.read();
    own[kHeartbeat] = now.heartbeat;
    own[kReady] = now.is_ready ? 1 : 0;
    if (first <= start + kVerdict && first + count > start + kResultId) {
      const Handshake::Waiting oldest = block.results->show(client.address);
      own[kResultId] = oldest.id;
      own[kVerdict] = static_cast<std::uint16_t>(oldest.grade);
    }
    own[kWaiting] = std::min<std::size_t>(block.results->waiting(), Handshake::kLastId);
    own[kAlarms] = now.alarms;
    for (std::size_t at = kCounters; const std::uint64_t counter : now.counters) {
      own[at++] = counter >> 16;
      own[at++] = counter;
    }
  }
}

}  // namespace foveal::modbus
