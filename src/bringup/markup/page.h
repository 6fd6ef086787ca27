#pragma once

// What the tools' reports are made of.

#include <initializer_list>

#include "bringup/markup/html.h"

namespace foveal::markup {

Html section(std::string_view id, std::string_view title, std::string_view lead, const Html& body);

/// A term and its text, for a dl element. An empty text leaves no row.
Html fact(std::string_view label, std::string_view text);

/// A table whose numbers are aligned.
Html figures(std::initializer_list<std::string_view> columns, const Html& rows);

struct Heading {
  std::string_view badge;
  /// "pass", "warn" or "fail".
  std::string_view status;
  std::string_view title;
  std::string_view lead;
};

/// It needs no other file and runs no script.
std::string whole_page(const Heading& heading, const Html& body);

}  // namespace foveal::markup
