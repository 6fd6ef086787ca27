#include "foveal/recipe.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "core/fail.h"
#include "core/text.h"
#include "io/address.h"
#include "io/files.h"
#include "pipeline/keys.h"
#include "pipeline/loaded.h"
#include "pipeline/reading.h"
#include "pipeline/recipe_text.h"
#include "pipeline/stages.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// By its name where that tells, and otherwise by being text.
bool is_recipe(const fs::path& path) {
  const std::string extension = lowercase(path.extension().string());
  if (extension == ".toml" || extension == ".onnx") {
    return extension == ".toml";
  }
  std::array<char, 256> head{};
  const auto size = std::ifstream(path, std::ios::binary).read(head.data(), head.size()).gcount();
  return size > 0 && std::ranges::none_of(std::span(head).first(size), [](unsigned char byte) {
           return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t';
         });
}

/// Whether a value of model.labels is "ok,defect" or "[ok, defect]", and not a path.
bool lists_labels(std::string_view value) {
  constexpr std::array kExtensions =
      std::to_array<std::string_view>({".txt", ".names", ".csv", ".tsv", ".json", ".yaml", ".yml"});
  std::error_code absent;
  return (value.find(',') != std::string_view::npos || value.starts_with('[')) &&
         std::ranges::count(kExtensions, lowercase(fs::path(value).extension().native())) == 0 &&
         !fs::exists(value, absent);
}

void check(const Entries& entries) {
  Settings scratch;
  // A newer format's keys would be unknown, which is not the cause.
  if (const Entry* version = find_entry(entries, "version")) {
    assign(*version, scratch);
  }
  for (const Entry& entry : entries) {
    assign(entry, scratch);
  }
}

}  // namespace

Recipe::Recipe() : keys_(std::make_shared<Keys>()) {}

Recipe::Recipe(Keys keys) : keys_(std::make_shared<Keys>(std::move(keys))) {
  check(keys_->main);
  for (const Entries& fallback : keys_->fallbacks) {
    check(fallback);
    for (const Entry& entry : fallback) {
      const std::string table = entry.key.substr(0, entry.key.find('.'));
      const bool turns_verdict =
          entry.key == "verdict.enabled" || (table == "verdict" && !has_table(keys_->main, table));
      if (table == "engine" || table == "rejects" || turns_verdict) {
        entry.reject(fmt::format(
            "holds for all devices, so it belongs in [{}] and not in a fallback", table));
      }
    }
  }
}

Recipe Recipe::load(const fs::path& path) {
  require_no_secret(Address(path));
  if (is_recipe(path)) {
    return Recipe(
        parse_recipe(read_text(path, ErrorCode::bad_recipe), path.string(), path.parent_path()));
  }
  return Recipe(Keys{{{.key = "model.path", .items = {path.string()}, .origin = "the model"}}});
}

Recipe Recipe::parse(std::string_view toml) { return Recipe(parse_recipe(toml, "recipe", {})); }

Recipe& Recipe::set(std::string_view key, std::string_view value, std::string_view origin) {
  const std::string_view inner = key_within_stage(key);
  const Key* known = find_key(inner);
  const bool takes_names = (known != nullptr ? known->takes_names : inner == "outputs") ||
                           (inner == "model.labels" && lists_labels(value));
  const Entries added = fold_first_stage(parse_override(key, value, origin, takes_names));
  check(added);
  const auto keys = std::make_shared<Keys>(*keys_);
  keys->main.insert(keys->main.end(), added.begin(), added.end());
  keys_ = keys;
  return *this;
}

std::string Recipe::to_toml() const { return write_recipe(*keys_, {}); }

void Recipe::save(const fs::path& path) const {
  const std::string text = write_recipe(*keys_, fs::absolute(path).parent_path());
  write_file(path, {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
}

ReadOptions Recipe::read_options() const { return reading_of(resolve(keys_->main)); }

PreprocessOptions Recipe::preprocess_options() const {
  if (resolve(keys_->main).tile.enabled) {
    warn(
        "[tile] is left out here, so a frame is prepared whole; for what the model sees, set "
        "preprocess.region to one tile, or give images of a tile's size");
  }
  if (find_entry(keys_->main, "model.path") == nullptr) {
    return resolve_preprocess(keys_->main, nullptr);
  }
  const OpenModel opened = open_model(*this, 1);
  if (resolve_baked(opened.entries, opened.model->info()).frame) {
    warn(
        "the model was baked and takes the frame itself; this is the tensor that its graph "
        "approximates");
  }
  return resolve_preprocess(opened.entries, &opened.model->info());
}

}  // namespace foveal
