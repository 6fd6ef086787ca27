#include "io/address.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "core/text.h"

namespace foveal {
namespace {

constexpr std::size_t kAbsent = std::string::npos;
constexpr std::string_view kMask = "***";

constexpr std::array kSchemes = std::to_array<std::string_view>({"rtsp", "rtmp", "http"});
/// Some cameras take the secret in the path or the query, under a name that ends so.
constexpr std::array kSecretKeys = std::to_array<std::string_view>({
    "password=",
    "passwd=",
    "pass=",
    "pwd=",
    "token=",
    "secret=",
    "key=",
    "auth=",
    "signature=",
    "sig=",
});

/// Just after the scheme and its punctuation, however that is mistyped. `text` is in lower case.
std::size_t after_scheme(std::string_view text) {
  std::size_t first = text.find("://");
  for (const std::string_view scheme : kSchemes) {
    for (std::size_t at = 0; (at = text.find(scheme, at)) != kAbsent;) {
      at += scheme.size();
      at += text.substr(at).starts_with('s') ? 1 : 0;
      if (text.substr(at).starts_with(':') || text.substr(at).starts_with(";/") ||
          text.substr(at).starts_with("//")) {
        first = std::min(first, at);
      }
    }
  }
  if (first == kAbsent) {
    return kAbsent;
  }
  return std::min(text.find_first_not_of("/\\", text.find_first_not_of(":;", first)), text.size());
}

/// Where the user's name starts in admin:secret@cam, which has lost its scheme.
std::size_t bare_user(std::string_view text) {
  const std::size_t start = text.starts_with("//") ? 2 : 0;
  const std::size_t colon = text.find(':');
  const bool is_name = colon != kAbsent && colon > start &&
                       std::isalpha(static_cast<unsigned char>(text[start])) != 0 &&
                       text.find_first_of("/= ", start) > colon;
  return is_name && text.find('@', colon) != kAbsent ? start : kAbsent;
}

/// A value ends where another key begins, since an "&" alone may be part of it.
std::size_t end_of_value(std::string_view text, std::size_t start) {
  for (std::size_t at = text.find('&', start); at != kAbsent; at = text.find('&', at + 1)) {
    if (text.find('=', at) < text.find('&', at + 1)) {
      return at;
    }
  }
  return text.size();
}

std::string masked(const std::string& text) {
  const std::string lower = lowercase(text);
  const std::size_t scheme = after_scheme(lower);
  const std::size_t start = scheme != kAbsent ? scheme : bare_user(text);
  if (start == kAbsent) {
    return text;
  }
  std::vector<bool> is_secret(text.size());
  const auto hide = [&](std::ptrdiff_t from, std::ptrdiff_t to) {
    std::fill(is_secret.begin() + from, is_secret.begin() + to, true);
  };
  if (const std::size_t colon = text.find(':', start), at = text.rfind('@');
      at != kAbsent && colon < at) {
    hide(colon + 1, at);
  }
  for (const std::string_view key : kSecretKeys) {
    for (std::size_t at = start; (at = lower.find(key, at)) != kAbsent;) {
      const std::size_t value = at + key.size();
      hide(value, at = end_of_value(text, value));
    }
  }
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_secret[i]) {
      shown += text[i];
    } else if (!is_secret[i - 1]) {
      shown += kMask;
    }
  }
  return shown;
}

}  // namespace

Address::Address(std::string text) : shown_(masked(text)) {
  if (shown_ != text) {
    (::access(text.c_str(), F_OK) == 0 ? shown_ : secret_) = std::move(text);
  }
}

void require_no_secret(const Address& address) {
  require(!address.has_secret(),
          "{} looks like a camera's address, which only `foveal run` and `foveal profile` take, as "
          "their INPUT",
          address.shown());
}

}  // namespace foveal
