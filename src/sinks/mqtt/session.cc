#include "sinks/mqtt/session.h"

#include <poll.h>

#include <array>
#include <cstring>
#include <utility>

#include "core/fail.h"
#include "io/files.h"
#include "sinks/mqtt/mosquitto_api.h"
#include "sinks/station_libraries.h"

namespace foveal::mqtt {
namespace {

constexpr int kQuality = 1;
/// The broker publishes the will after one and a half times this.
constexpr int kKeepAliveSeconds = 10;

const Api& api() {
  static const Api loaded = [] {
    const SharedLibrary library(mqtt_library());
    const Api calls{FOVEAL_FOR_EACH_MOSQUITTO_CALL(FOVEAL_LOAD_CALL)};
    calls.mosquitto_lib_init();
    return calls;
  }();
  return loaded;
}

template <class Lambda>
void* as_callback(Lambda lambda) {
  return reinterpret_cast<void*>(+lambda);
}

std::pair<std::string, std::string> read_credentials(const std::filesystem::path& path) {
  std::string text = read_text(path, ErrorCode::bad_file);
  text.erase(text.find_last_not_of('\n') + 1);
  const std::size_t colon = text.find(':');
  if (colon == 0 || colon == std::string::npos || text.find('\n') != std::string::npos) {
    fail(ErrorCode::bad_file, "{} must hold the one line USER:PASSWORD", path.string());
  }
  return {text.substr(0, colon), text.substr(colon + 1)};
}

}  // namespace

Session::Session(const MqttOptions& options, const Message& will)
    : options_(options),
      client_(api().mosquitto_new(nullptr, true, this), api().mosquitto_destroy) {
  void* client = client_.get();
  check(client != nullptr ? 0 : kSystemError);
  api().mosquitto_connect_callback_set(client, as_callback([](void*, void* self, int answer) {
                                         static_cast<Session*>(self)->answer_ = answer;
                                       }));
  api().mosquitto_publish_callback_set(client, as_callback([](void*, void* self, int id) {
                                         static_cast<Session*>(self)->acknowledged_.push_back(id);
                                       }));
  api().mosquitto_log_callback_set(client, as_callback([](void*, void* self, int level, Text text) {
                                     if (std::string& logged = static_cast<Session*>(self)->logged_;
                                         level == kErrorLevel && logged.empty()) {
                                       logged = text;
                                     }
                                   }));
  check(api().mosquitto_int_option(client, kNoDelay, 1));
  check(api().mosquitto_will_set(client, topic_of(will).c_str(), static_cast<int>(will.text.size()),
                                 will.text.data(), kQuality, will.is_retained));
  if (!options.credentials.empty()) {
    const auto [user, password] = read_credentials(options.credentials);
    check(api().mosquitto_username_pw_set(client, user.c_str(), password.c_str()));
  }
  if (options.broker.uses_tls) {
    set_tls();
  }
}

void Session::set_tls() {
  const auto checked = [](const std::filesystem::path& file) -> Text {
    if (file.empty()) {
      return nullptr;
    }
    const InputFile readable(file, ErrorCode::bad_file);
    return file.c_str();
  };
  // OpenSSL would ask the terminal.
  void* no_passphrase = as_callback([](char*, int, int, void*) { return 0; });
  if (options_.ca_file.empty()) {
    check(api().mosquitto_int_option(client_.get(), kUseSystemAuthorities, 1));
  }
  check(api().mosquitto_tls_set(client_.get(), checked(options_.ca_file),
                                options_.ca_file.empty() ? "/etc/ssl/certs" : nullptr,
                                checked(options_.cert_file), checked(options_.key_file),
                                no_passphrase));
}

void Session::connect() {
  check(api().mosquitto_connect(client_.get(), options_.broker.host.c_str(), options_.broker.port,
                                kKeepAliveSeconds));
}

int Session::publish(const Message& message) {
  int id = 0;
  check(api().mosquitto_publish(client_.get(), &id, topic_of(message).c_str(),
                                static_cast<int>(message.text.size()), message.text.data(),
                                kQuality, message.is_retained));
  return id;
}

std::vector<int> Session::work(int wake) {
  constexpr int kPatienceMs = 100;
  const auto wanted =
      static_cast<short>(POLLIN | (api().mosquitto_want_write(client_.get()) ? POLLOUT : 0));
  std::array<pollfd, 2> ready{{{api().mosquitto_socket(client_.get()), wanted}, {wake, POLLIN}}};
  poll(ready.data(), ready.size(), kPatienceMs);
  // What it has acknowledged stands, even if the connection then broke. The next call tells that.
  const int status = api().mosquitto_loop(client_.get(), 0, 1);
  check(acknowledged_.empty() ? status : 0);
  return std::exchange(acknowledged_, {});
}

void Session::disconnect() { api().mosquitto_disconnect(client_.get()); }

void Session::check(int status) const {
  if (status == 0) {
    return;
  }
  std::string cause =
      status == kSystemError ? std::strerror(errno) : api().mosquitto_strerror(status);
  if (answer_ > 0) {
    cause = api().mosquitto_connack_string(answer_.value_or(0));
  }
  fail(ErrorCode::runtime_failed, "the broker at {}:{}: {}", options_.broker.host,
       options_.broker.port, logged_.empty() ? cause : logged_);
}

std::string Session::topic_of(const Message& message) const {
  return options_.topic + '/' + message.subtopic;
}

}  // namespace foveal::mqtt
