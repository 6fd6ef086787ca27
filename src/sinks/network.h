#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace foveal {

/// One IP address, or all that start alike. IPv4 is held as IPv6 maps it.
struct Network {
  /// Such as "192.168.1.10", "10.0.0.0/24" or "::1".
  static std::optional<Network> parse(const std::string& text);
  static Network of(const sockaddr_storage& address);

  [[nodiscard]] bool holds(const Network& address) const;
  [[nodiscard]] bool is_loopback() const;
  /// Of its first address.
  [[nodiscard]] std::string text() const;

  std::array<std::uint8_t, 16> bytes{};
  int prefix = 128;
};

}  // namespace foveal
