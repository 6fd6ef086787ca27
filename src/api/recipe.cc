#include "foveal/recipe.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/keys.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/address.h"
#include "io/bytes.h"
#include "io/files.h"
#include "line/verdict_keys.h"
#include "pipeline/loading/open_model.h"
#include "pipeline/preprocessing/baked.h"
#include "pipeline/preprocessing/resolve.h"
#include "pipeline/settings.h"
#include "recipe/keys.h"
#include "recipe/named.h"
#include "recipe/parser.h"
#include "recipe/stages.h"
#include "recipe/writer.h"
#include "tasks/presets.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// By its name where that tells, and otherwise by being text.
bool is_recipe(const fs::path& path) {
  const std::string extension = lowercase(path.extension().string());
  if (extension == ".toml" || extension == ".onnx" || extension == ".xml") {
    return extension == ".toml";
  }
  std::array<char, 256> head{};
  const auto size = std::ifstream(path, std::ios::binary).read(head.data(), head.size()).gcount();
  return size > 0 && std::ranges::none_of(std::span(head).first(size), [](unsigned char byte) {
           return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t';
         });
}

/// The recipe files that are being read, of which each names the next.
using Chain = std::vector<fs::path>;

Recipe::Keys checked(Recipe::Keys keys, const Chain& chain);

Recipe::Keys read_keys(const fs::path& path) {
  require_no_secret(Address(path));
  if (is_recipe(path)) {
    return parse_recipe(read_text(path, ErrorCode::bad_recipe), path.string(), path.parent_path());
  }
  return {{{.key = "model.path", .items = {path.string()}, .origin = "the model"}}};
}

void include_later(Entry& entry, Chain chain) {
  constexpr std::size_t kDeepest = 4;
  const fs::path path = values::read_or_reject(values::Path(), entry);
  std::error_code absent;
  if (!fs::exists(path, absent)) {
    entry.reject(fmt::format("names {}, which does not exist", path.string()));
  }
  if (std::ranges::any_of(
          chain, [&](const fs::path& outer) { return fs::equivalent(outer, path, absent); })) {
    entry.reject(fmt::format("names {}, which leads back here; a cascade cannot hold itself",
                             path.string()));
  }
  if (chain.size() > kDeepest) {
    entry.reject(fmt::format("lies more than {} recipes deep", kDeepest));
  }
  chain.push_back(path);
  entry.included = std::make_shared<Recipe::Keys>(checked(read_keys(path), chain));
}

Entries checked(Entries entries, const Chain& chain) {
  // A newer format's keys would be unknown, which is not the cause.
  if (const Entry* version = find_entry(entries, "version")) {
    checked_entries(all_keys(), {*version});
  }
  entries = checked_entries(all_keys(), std::move(entries));
  for (Entry& entry : entries) {
    if (split_named(entry.key) && find_key(all_keys(), entry.key)->name == "then.recipe" &&
        !entry.included) {
      include_later(entry, chain);
    }
  }
  return entries;
}

Recipe::Keys checked(Recipe::Keys keys, const Chain& chain) {
  keys.main = checked(std::move(keys.main), chain);
  for (Entries& fallback : keys.fallbacks) {
    fallback = checked(std::move(fallback), chain);
    for (const Entry& entry : fallback) {
      const std::string table = entry.key.substr(0, entry.key.find('.'));
      const bool turns_verdict =
          entry.key == "verdict.enabled" || (table == "verdict" && !has_verdict_rules(keys.main));
      constexpr std::array kOfAllDevices{"engine", "rejects", "track", "codes",
                                         "modbus", "mqtt",    "record"};
      if (std::ranges::count(kOfAllDevices, table) > 0 || is_named_table(table) || turns_verdict) {
        entry.reject(fmt::format(
            "holds for all devices, so it belongs in [{}] and not in a fallback", table));
      }
    }
  }
  return keys;
}

}  // namespace

Recipe::Recipe() : keys_(std::make_shared<Keys>()) {}

Recipe::Recipe(Keys keys) : keys_(std::make_shared<Keys>(checked(std::move(keys), {}))) {}

Recipe Recipe::load(const fs::path& path) { return Recipe(checked(read_keys(path), {path})); }

Recipe Recipe::parse(std::string_view toml) { return Recipe(parse_recipe(toml, "recipe", {})); }

Recipe& Recipe::set(std::string_view key, std::string_view value, std::string_view origin) {
  const std::string_view inner = key_within_stage(key);
  const KeyInfo* known = find_key(all_keys(), inner);
  const bool takes_names = known != nullptr
                               ? known->takes_names != nullptr && known->takes_names(value)
                               : inner == "outputs";
  const Entries added =
      checked(fold_first_stage(parse_override(key, value, origin, takes_names)), {});
  const auto keys = std::make_shared<Keys>(*keys_);
  keys->main.insert(keys->main.end(), added.begin(), added.end());
  keys_ = keys;
  return *this;
}

std::optional<std::string> Recipe::get(std::string_view key) const {
  if (find_key(all_keys(), key) == nullptr) {
    fail(ErrorCode::bad_recipe, "{} is not a key; `foveal keys` lists them", key);
  }
  const Entries entries = with_preset(keys_->main);
  const Entry* entry =
      find_entry(entries, fold_first_stage({{.key = std::string(key)}}).front().key);
  const KeyInfo* known = find_key(all_keys(), key_within_stage(key));
  return entry != nullptr
             ? std::optional(value_text(*entry, known != nullptr ? *known : KeyInfo(), {}))
             : std::nullopt;
}

std::string Recipe::to_toml() const { return write_recipe(*keys_, all_keys(), {}); }

void Recipe::save(const fs::path& path) const {
  const std::string text = write_recipe(*keys_, all_keys(), fs::absolute(path).parent_path());
  write_file(path, bytes_of(text),
             masking_each_line(text) == text ? Readers::usual : Readers::owner);
}

ReadOptions Recipe::read_options() const {
  return read_settings(keys_->main).read_options(read_verdict(keys_->main).enabled);
}

PreprocessOptions Recipe::preprocess_options() const {
  const Settings settings = read_settings(keys_->main);
  if (settings.tile.enabled) {
    warn(
        "[tile] is left out here, so a frame is prepared whole; for what the model sees, set "
        "preprocess.region to one tile, or give images of a tile's size");
  }
  if (settings.model.path.empty()) {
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
