#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/console.h"
#include "io/unicode.h"

namespace foveal::cli {

/// The terminal's codes for them.
enum class Style { plain = 0, bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

/// Lines of a label and a text. All text is made printable here.
class Page {
 public:
  void heading(std::string_view title, std::string_view verdict = {}, Style style = Style::plain) {
    text_ += fmt::format("{}{}{}{}\n", text_.empty() ? "" : "\n", styled(title, Style::bold),
                         verdict.empty() ? "" : ": ", styled(verdict, style));
  }

  /// An empty text leaves no line. A long one is broken at spaces.
  void row(std::string_view label, std::string_view text, Style style = Style::dim) {
    constexpr std::size_t kLabelWidth = 8;
    constexpr std::size_t kTextWidth = 89;
    while (!text.empty()) {
      std::size_t end = text.size() > kTextWidth ? text.rfind(' ', kTextWidth) : text.size();
      end = std::min(end != std::string_view::npos ? end : text.find(' '), text.size());
      text_ += fmt::format("  {}{}\n", styled(fmt::format("{:<{}} ", label, kLabelWidth), style),
                           printable(text.substr(0, end)));
      text.remove_prefix(std::min(end + 1, text.size()));
      label = {};
    }
  }

  /// As it is, for a table.
  void line(std::string_view text, Style style = Style::plain) {
    text_ += fmt::format("  {}\n", styled(text.substr(0, text.find_last_not_of(' ') + 1), style));
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] std::string styled(std::string_view text, Style style) const {
    return coloured_ && !text.empty()
               ? fmt::format("\033[{}m{}\033[0m", static_cast<int>(style), printable(text))
               : printable(text);
  }

  bool coloured_ = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  std::string text_;
};

}  // namespace foveal::cli
