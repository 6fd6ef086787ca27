#include "io/address.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <sstream>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/fail.h"
#include "core/text.h"

namespace foveal {
namespace {

constexpr std::size_t kAbsent = std::string::npos;
constexpr std::string_view kMask = "***";
constexpr std::string_view kNumerals = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

constexpr std::array kSchemes = std::to_array<std::string_view>({"rtsp", "rtmp", "http"});
/// Some cameras take the secret in the path or the query, under a name that ends so. The first few
/// tell of one also where there is no scheme.
constexpr std::array kSecretKeys{"password=", "passwd=", "pwd=",  "pass=",      "token=",
                                 "secret=",   "key=",    "auth=", "signature=", "sig="};
constexpr std::size_t kSureKeys = 3;

bool is_among(std::string_view text, std::size_t at, std::string_view characters) {
  return at < text.size() && characters.find(text[at]) != kAbsent;
}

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

/// Where the user's name starts in admin:secret@cam, which has no scheme or only the rest of one.
std::size_t bare_user(std::string_view text) {
  const std::size_t word = std::min(text.find_first_not_of(kLetters), text.size());
  const bool has_rest = text.substr(word).starts_with("//") ||
                        (text.starts_with("rtsp") && is_among(text, word, "/"));
  const std::size_t start = has_rest ? text.find_first_not_of('/', word) : 0;
  const std::size_t colon = text.find(':');
  const std::size_t at = text.find('@', colon);
  if (at == kAbsent || colon <= start || text.find_first_of("/= ", start) < colon) {
    return kAbsent;
  }
  // 12:30@line3.html is a time of day.
  const bool has_host =
      is_among(text, at + 1, kNumerals) || text.find_first_of(":/", at) != kAbsent;
  return is_among(text, start, kLetters) || has_host ? start : kAbsent;
}

/// From after the colon to the "@". Where that is missing, all that follows the colon and is no
/// port.
std::pair<std::size_t, std::size_t> password_in(std::string_view text, std::size_t start) {
  const std::size_t colon = text.find(':', start);
  if (const std::size_t at = text.rfind('@'); at != kAbsent && colon < at) {
    return {colon + 1, at};
  }
  const std::size_t end = std::min(text.find_first_of("/ ", start), text.size());
  if (colon >= end || text.find_first_of("[?", start) < colon) {
    return {};
  }
  const std::size_t other = text.find_first_not_of(kNumerals, colon + 1);
  const bool is_port = other >= end || is_among(text, other, "?'\"),");
  return {colon + 1, is_port ? colon + 1 : end};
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

/// `start` is where the user's name or the host would be, if anywhere.
std::string masked(const std::string& text, std::size_t start) {
  const std::string lower = lowercase(text);
  std::vector<bool> is_secret(text.size());
  const auto hide = [&](std::ptrdiff_t from, std::ptrdiff_t to) {
    std::fill(is_secret.begin() + from, is_secret.begin() + to, true);
  };
  std::apply(hide, password_in(text, start));
  for (const std::string_view key :
       std::span(kSecretKeys).first(start != kAbsent ? kSecretKeys.size() : kSureKeys)) {
    for (std::size_t at = 0; (at = lower.find(key, at)) != kAbsent;) {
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

std::string masking_urls(const std::string& text) {
  const std::size_t start = after_scheme(lowercase(text));
  return start != kAbsent ? masked(text, start) : text;
}

std::string masking_each_line(const std::string& text) {
  std::string shown;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    shown += masking_urls(line) + '\n';
  }
  return shown;
}

Address::Address(std::string text) {
  const std::string lower = lowercase(text);
  const std::size_t start = after_scheme(lower);
  shown_ = masked(text, start != kAbsent ? start : bare_user(lower));
  if (shown_ != text) {
    (::access(text.c_str(), F_OK) == 0 ? shown_ : secret_) = std::move(text);
  }
}

void require_no_secret(const Address& address) {
  require(!address.has_secret(),
          "{} looks like a camera's address, which only `foveal run` and `foveal profile` take, as "
          "their INPUT, and a recipe as its source.address",
          address.shown());
}

}  // namespace foveal
