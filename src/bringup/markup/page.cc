#include "bringup/markup/page.h"

#include "bringup/markup/style.h"

namespace foveal::markup {

Html section(std::string_view id, std::string_view title, std::string_view lead, const Html& body) {
  return html("<section id=\"{}\"><h2>{}</h2><p class=\"soft\">{}</p>\n{}</section>\n", id, title,
              lead, body);
}

Html fact(std::string_view label, std::string_view text) {
  return text.empty() ? Html() : html("<dt>{}</dt><dd>{}</dd>", label, text);
}

Html figures(std::initializer_list<std::string_view> columns, const Html& rows) {
  Html head;
  for (const std::string_view column : columns) {
    head += html("<th>{}</th>", column);
  }
  return html(
      R"(<div class="figures"><table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>)",
      head, rows);
}

std::string whole_page(const Heading& heading, const Html& body) {
  return html(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}: {1}</title>
<style>{2}</style>
<header><div id="verdict" class="{3}">{0}</div>
<div><h1>{1}</h1><p class="soft">{4}</p></div></header>
{5}</html>
)",
              heading.badge, heading.title, Html{std::string(kStyle)}, heading.status, heading.lead,
              body)
      .markup;
}

}  // namespace foveal::markup
