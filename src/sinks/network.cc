#include "sinks/network.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <charconv>
#include <cstring>

namespace foveal {
namespace {

constexpr Network kAllOfV4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96};
constexpr std::size_t kV4Offset = 12;

}  // namespace

std::optional<Network> Network::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const std::string address = text.substr(0, slash);
  Network network = kAllOfV4;
  const bool is_v4 = inet_pton(AF_INET, address.c_str(), &network.bytes[kV4Offset]) == 1;
  if (!is_v4 && inet_pton(AF_INET6, address.c_str(), network.bytes.data()) != 1) {
    return std::nullopt;
  }
  const unsigned all = is_v4 ? 32 : 128;
  unsigned bits = all;
  if (slash != std::string::npos) {
    const auto [end, error] = std::from_chars(&text[slash + 1], &text[text.size()], bits);
    if (error != std::errc() || *end != '\0' || bits > all) {
      return std::nullopt;
    }
  }
  network.prefix = static_cast<int>(128 - all + bits);
  return network;
}

Network Network::of(const sockaddr_storage& address) {
  Network network{kAllOfV4.bytes};
  if (address.ss_family == AF_INET) {
    std::memcpy(&network.bytes[kV4Offset], &reinterpret_cast<const sockaddr_in&>(address).sin_addr,
                4);
  } else {
    std::memcpy(network.bytes.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr,
                16);
  }
  return network;
}

bool Network::holds(const Network& address) const {
  for (int bit = 0; bit < prefix; ++bit) {
    if (((bytes[bit / 8] ^ address.bytes[bit / 8]) & (0x80 >> bit % 8)) != 0) {
      return false;
    }
  }
  return true;
}

bool Network::is_loopback() const {
  constexpr Network kOfV6{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
  return kOfV6.holds(*this) || (kAllOfV4.holds(*this) && bytes[kV4Offset] == IN_LOOPBACKNET);
}

std::string Network::text() const {
  std::array<char, INET6_ADDRSTRLEN> written{};
  const bool is_v4 = kAllOfV4.holds(*this);
  inet_ntop(is_v4 ? AF_INET : AF_INET6, &bytes[is_v4 ? kV4Offset : 0], written.data(),
            written.size());
  return written.data();
}

}  // namespace foveal
