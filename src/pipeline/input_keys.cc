// The keys of the top level, [model] and [input].

#include <bit>

#include "core/text.h"
#include "pipeline/key_makers.h"
#include "pipeline/presets.h"

namespace foveal::values {
namespace {

bool assign_labels(const Entry& entry, Settings& settings) {
  settings.labels_file = Path::read(entry).value_or("");
  settings.labels = entry.is_list ? Texts::read(entry).value_or(std::vector<std::string>())
                                  : std::vector<std::string>();
  return !settings.labels_file.empty() || !settings.labels.empty();
}

bool assign_reduction(const Entry& entry, Settings& settings) {
  settings.reduce = static_cast<int>(whole(1, 8).read(entry).value_or(0));
  return std::has_single_bit(static_cast<unsigned>(settings.reduce));
}

}  // namespace

std::vector<Key> general_keys() {
  return {
      {"version", "1", "The recipe's format.",
       [](const Entry& entry, Settings&) { return whole(1, 1).read(entry).has_value(); }},
      {"preset", alternatives(preset_names()), "A frozen set of keys to start from.",
       [](const Entry& entry, Settings&) { return find_preset(read_word(entry)) != nullptr; }},
      key<&Settings::model>("model.path", Path(), "The model file."),
      {"model.labels", "a path, or a list of names",
       "Class names. Default: those in the model's metadata.", assign_labels},
      key<&Settings::input, &ReadOptions::exif>("input.exif", Flag(),
                                                "Turn images upright by their EXIF orientation."),
      key<&Settings::input, &ReadOptions::bits>("input.bits", whole(9, 16),
                                                "How many low bits of a 16-bit sample are in use."),
      key<&Settings::input, &ReadOptions::max_megapixels>("input.max_megapixels", kPositive,
                                                          "Larger images are refused."),
      {"input.reduce", "1, 2, 4 or 8",
       "Decode a JPEG up to this many times smaller, which is faster and changes pixels.",
       assign_reduction},
  };
}

}  // namespace foveal::values
