#include "recipe/values.h"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <variant>

#include "core/fail.h"
#include "core/formats.h"
#include "io/address.h"

namespace foveal::values {
namespace {

template <class T>
std::optional<T> single(const Entry& entry) {
  const T* value = entry.is_list ? nullptr : std::get_if<T>(entry.items.data());
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

template <class T>
std::optional<std::vector<T>> list(const Entry& entry) {
  if (!entry.tables.empty()) {
    return std::nullopt;
  }
  std::vector<T> all;
  for (const Scalar& item : entry.items) {
    if (!std::holds_alternative<T>(item)) {
      return std::nullopt;
    }
    all.push_back(std::get<T>(item));
  }
  return all;
}

bool admits(const Number& kind, double value) {
  return std::isfinite(static_cast<float>(value)) && value >= kind.low && value <= kind.high &&
         (!kind.whole || value == std::trunc(value));
}

}  // namespace

std::optional<bool> Flag::read(const Entry& entry) { return single<bool>(entry); }

std::optional<std::string> Text::read(const Entry& entry) {
  return entry.is_list ? std::nullopt
                       : std::optional(single<std::string>(entry).value_or(entry.text));
}

std::optional<std::filesystem::path> Path::read(const Entry& entry) {
  const std::string text = Text::read(entry).value_or("");
  require_no_secret(Address(text));
  return text.empty() ? std::nullopt : std::optional(entry.folder / text);
}

std::optional<std::vector<std::string>> Texts::read(const Entry& entry) {
  return entry.is_list ? list<std::string>(entry) : std::vector{Text::read(entry).value_or("")};
}

std::optional<std::vector<std::string>> QuotedTexts::read(const Entry& entry) {
  std::optional all = list<std::string>(entry);
  return all && !all->empty() && std::ranges::count(*all, "") == 0 ? all : std::nullopt;
}

std::string Number::expects() const {
  const std::string_view noun = whole ? "a whole number" : "a number";
  if (std::isfinite(high)) {
    return fmt::format("{} from {} to {}", noun, low, high);
  }
  return std::isfinite(low) ? fmt::format("{} above 0", noun) : std::string(noun);
}

std::optional<double> Number::read(const Entry& entry) const {
  const std::optional value = single<double>(entry);
  return value && admits(*this, *value) ? value : std::nullopt;
}

std::optional<std::vector<double>> Numbers::read(const Entry& entry) const {
  std::optional all = list<double>(entry);
  const auto admitted = [&](double value) { return admits(each, value); };
  return all && !all->empty() && std::ranges::all_of(*all, admitted) ? all : std::nullopt;
}

std::optional<std::array<double, 3>> PerChannel::read(const Entry& entry) const {
  const std::optional all = Numbers{each}.read(entry);
  if (!all || (all->size() != 1 && all->size() != 3)) {
    return std::nullopt;
  }
  return std::array{all->front(), (*all)[all->size() / 2], all->back()};
}

std::optional<Size> Dimensions::read(const Entry& entry) {
  Entry sides = entry;
  std::istringstream text(read_word(entry));
  int width = 0;
  int height = 0;
  if (text >> width && text.get() == 'x' && text >> height && text.eof()) {
    sides.items[0].emplace<double>(width);
    sides.items.emplace_back(static_cast<double>(height));
  }
  const std::optional all = Numbers{whole(1, kMaxSide)}.read(sides);
  if (!all || all->size() > 2) {
    return std::nullopt;
  }
  return Size{static_cast<int>(all->front()), static_cast<int>(all->back())};
}

std::optional<Rect> Region::read(const Entry& entry) {
  const std::optional all = Numbers{whole(0, kMaxSide)}.read(entry);
  if (!all || all->size() != 4 || (*all)[2] == 0 || (*all)[3] == 0) {
    return std::nullopt;
  }
  const auto at = [&](int i) { return static_cast<int>((*all)[i]); };
  return Rect{at(0), at(1), at(2), at(3)};
}

std::string read_word(const Entry& entry) {
  std::string word = lowercase(trim(single<std::string>(entry).value_or("")));
  std::ranges::replace(word, '_', '-');
  return word;
}

}  // namespace foveal::values
