#include "pipeline/decoding.h"

#include <algorithm>

#include "core/fail.h"
#include "decode/settle.h"
#include "ops/fit.h"
#include "pipeline/decode_keys.h"
#include "pipeline/metadata.h"
#include "pipeline/stream.h"
#include "pipeline/values.h"

namespace foveal {
namespace {

constexpr std::string_view kDecodeTable = "decode.";
constexpr const char* kBySuppression = "the model's own suppression";

/// The entries of [decode] that count, and that the user has written.
std::vector<const Entry*> stated_decode_keys(const Entries& entries) {
  std::vector<const Entry*> stated;
  for (const Entry& entry : entries) {
    if (entry.key.starts_with(kDecodeTable) && find_entry(entries, entry.key) == &entry &&
        values::read_word(entry) != "auto") {
      stated.push_back(&entry);
    }
  }
  return stated;
}

/// Whether a key was written for a decoder that a flag or a fallback has since replaced.
bool is_for_replaced_type(const Entry& entry, const Entries& entries) {
  const Entry* type = find_entry(entries, "decode.type");
  const auto source = [](const Entry& one) { return one.origin.substr(0, one.origin.rfind(':')); };
  return type != nullptr && &entry < type &&
         (source(entry) != source(*type) ||
          std::ranges::count(entries, "decode.type", &Entry::key) > 1);
}

bool names_decoder(const Entries& entries) {
  return find_entry(entries, "preset") != nullptr || find_entry(entries, "decode.type") != nullptr;
}

/// What the recipe and the metadata say, each value with its source.
DecodeOptions given_options(const Entries& entries, const ModelSource& source, NotedYolo& noted) {
  const ModelInfo& model = source.info();
  const Entry* preset = find_entry(entries, "preset");
  const Entry* type = find_entry(entries, "decode.type");
  if (!names_decoder(entries) && !model.detects) {
    fail(ErrorCode::bad_recipe, "nothing says what the model's outputs mean; set decode.type to {}",
         find_key("decode.type")->expects);
  }
  Settings settings = resolve(entries);
  DecodeOptions& options = settings.decode;
  if (type == nullptr && options.type != DecodeType::raw) {
    require_known_task(model);
  }
  if (preset != nullptr) {
    options.sources["type"] = "the preset " + values::read_word(*preset);
  }
  for (const Entry* entry : stated_decode_keys(entries)) {
    options.sources[std::string(last_word(entry->key))] = entry->origin;
  }
  const bool asks_for_boxes = options.type != DecodeType::classify &&
                              options.type != DecodeType::segment &&
                              options.type != DecodeType::raw;
  if (model.detects && (asks_for_boxes || !names_decoder(entries))) {
    // The recipe describes the head that was trained, whose decoding has moved into the runtime.
    options.outputs.clear();
    const Entries list =
        parse_recipe(
            "decode = { type = 'yolo', layout = 'end-to-end', activation = 'none', coordinates = "
            "'pixels', boxes = 'xyxy' }",
            "", {})
            .main;
    for (const Entry& entry : list) {
      assign(entry, settings);
      options.sources[std::string(last_word(entry.key))] = "the runtime";
    }
  } else if (options.type == DecodeType::yolo) {
    noted = noted_yolo(source);
    for (const Entry& entry : noted.keys) {
      if (options.sources.emplace(last_word(entry.key), entry.origin).second) {
        assign(entry, settings);
      }
    }
  }
  return options;
}

bool limits_scores(const VerdictOptions& verdict) {
  const auto has_limit = [](const auto& one) { return one.second.max_score.has_value(); };
  return verdict.enabled && verdict.accept.empty() &&
         (verdict.usual.max_score || std::ranges::any_of(verdict.classes, has_limit));
}

/// Runs made-up frames through a model, and leaves their session to the recipe's first stream.
class Prober {
 public:
  explicit Prober(OpenModel& opened) : opened_(opened) {}

  Probe run(int number) {
    if (!stream_) {
      Settings settings = opened_.settings;
      settings.decode = {};
      settings.tile = {};
      settings.preprocess.device = {};
      settings.run.warmup = 0;
      stream_.emplace(bare_.emplace(OpenModel{{}, std::move(settings), opened_.model}));
    }
    try {
      return stream_->run_test_frame(number);
    } catch (const Error&) {
      stream_.reset();
      throw;
    }
  }

  void finish() { opened_.spare->session = stream_ ? stream_->give_up_session() : nullptr; }

 private:
  OpenModel& opened_;
  std::optional<LoadedRecipe> bare_;
  std::optional<Stream> stream_;
};

void refuse_idle_keys(const Entries& entries, const SettledDecoding& settled, bool is_in_runtime) {
  for (const Entry* entry : stated_decode_keys(entries)) {
    const std::string_view word = last_word(entry->key);
    const bool describes_head = is_in_runtime && (word == "strides" || word == "anchors" ||
                                                  word == "background" || word == "multi_label");
    if (std::ranges::count(settled.keys, word) == 0 && !describes_head &&
        !is_for_replaced_type(*entry, entries)) {
      entry->reject(fmt::format("has no effect on this model, for which decode.type {} takes {}",
                                values::decode_word(settled.options, "type"),
                                alternatives(std::span(settled.keys).subspan(1))));
    }
  }
}

void keep_above_floor(const Entries& entries, DecodeOptions& options) {
  const float floor = options.facts.score_floor.value_or(0);
  if (options.threshold() >= floor) {
    return;
  }
  if (const Entry* score = find_entry(entries, "decode.score")) {
    score->reject(fmt::format(
        "= {0} cannot be met: the model's own suppression drops every score up to {1}; set it to "
        "{1} or more, or export the model with a lower threshold or without NMS",
        score->text, floor));
  }
  options.score = floor;
  options.sources["score"] = kBySuppression;
}

/// YOLOX's preset has BGR, but the usual source of a YOLOX that ends in maps feeds it RGB.
void require_known_channels(const Entries& entries, const Settings& settings) {
  if (settings.decode.type == DecodeType::yolox && !settings.decode.facts.maps.empty() &&
      settings.preprocess.channels == Channels::bgr && !settings.baked.frame &&
      find_entry(entries, "preprocess.channels") == nullptr) {
    fail(ErrorCode::bad_recipe,
         "this YOLOX ends before its box decoding, as Rockchip's does, and nothing tells the order "
         "of its colours: set preprocess.channels to rgb for one from Rockchip's model zoo, or to "
         "bgr as in YOLOX's own training");
  }
}

/// Such a list mixes the boxes of a batch's images.
void keep_lists_apart(const ModelInfo& model, Settings& settings) {
  const DecodeOptions& decode = settings.decode;
  if (decode.type != DecodeType::yolo || !decode.has_ranked_rows() ||
      model.outputs[decode.facts.outputs[0]].shape.size() != 2) {
    return;
  }
  if (const Shape& input = model.inputs.front().shape; input.size() == 4 && input[0] > 1) {
    fail(ErrorCode::bad_recipe,
         "the model gives one list of boxes for a batch of {}; export it with a batch of 1",
         input[0]);
  }
  if (std::exchange(settings.run.batch, 1) > 1) {
    warn("batching is turned off, because the model's list of boxes has no axis for the batch");
  }
}

}  // namespace

void resolve_decoding(OpenModel& opened) {
  const ModelSource& source = *opened.source;
  Settings& settings = opened.settings;
  NotedYolo noted;
  DecodeOptions given = given_options(opened.entries, source, noted);
  std::vector<std::string> labels = resolve_labels(settings, source.info());
  Prober prober(opened);
  const bool has_one_size = !ops::follows_frame(settings.preprocess.fit);
  Evidence evidence{.model = source.info(),
                    .input = has_one_size ? settings.preprocess.size : Size{},
                    .is_judged = settings.verdict.enabled,
                    .limits_scores = limits_scores(settings.verdict),
                    .pads_list = noted.pads_list,
                    .origin = [&](std::size_t output) { return source.origin(output); },
                    .is_origin_borrowed = source.is_borrowed(),
                    .run_probe = [&](int number) { return prober.run(number); }};
  for (const Entry* entry : stated_decode_keys(opened.entries)) {
    evidence.stated.emplace(last_word(entry->key));
  }
  SettledDecoding settled = settle_decoding(std::move(given), std::move(labels), evidence);
  prober.finish();
  refuse_idle_keys(opened.entries, settled, source.info().detects);

  DecodeOptions& options = settings.decode = std::move(settled.options);
  std::erase_if(options.sources,
                [&](const auto& one) { return std::ranges::count(settled.keys, one.first) == 0; });
  options.facts.score_floor =
      options.facts.score_floor ? options.facts.score_floor : noted.score_floor;
  keep_above_floor(opened.entries, options);
  settings.labels = std::move(settled.labels);
  keep_lists_apart(source.info(), settings);
  require_known_channels(opened.entries, settings);
}

void require_fine_scores(const DecodeOptions& decode, const ModelSource& source) {
  // Leaves twenty levels from 0 to 1.
  constexpr float kCoarsestStep = 0.05F;
  if ((decode.type != DecodeType::yolo && decode.type != DecodeType::yolox) ||
      !decode.facts.levels.empty() || decode.activation != Activation::none) {
    return;
  }
  for (const std::size_t index : decode.facts.outputs) {
    const TensorInfo& output = source.info().outputs[index];
    const std::optional quantization = output.quantization || source.is_borrowed()
                                           ? output.quantization
                                           : source.origin(index).quantization;
    if (quantization && quantization->scale > kCoarsestStep) {
      fail(ErrorCode::bad_model,
           "boxes and scores share the quantised output '{}', whose scale of {:.3g} is too coarse "
           "for scores from 0 to 1, so objects would be lost; keep the head in float, or export "
           "the boxes as fractions",
           output.name, quantization->scale);
    }
  }
}

std::vector<Settled> list_settled(const DecodeOptions& decode) {
  std::vector<Settled> list;
  for (const char* word : {"type", "layout", "activation", "multi_label", "background", "boxes",
                           "coordinates", "iou", "score"}) {
    if (const auto source = decode.sources.find(word); source != decode.sources.end()) {
      list.push_back({word, values::decode_word(decode, word), source->second});
    }
  }
  const ModelFacts& facts = decode.facts;
  if (facts.score_floor) {
    list.push_back({"score floor", fmt::to_string(*facts.score_floor), kBySuppression});
  }
  if (facts.list_size) {
    list.push_back({"list size", fmt::to_string(*facts.list_size),
                    facts.suppression_limits_list ? kBySuppression : "the output's shape"});
  }
  if (facts.class_list_size) {
    list.push_back({"class list size", fmt::to_string(*facts.class_list_size), kBySuppression});
  }
  return list;
}

Recipe::Keys with_settled_keys(Recipe::Keys keys, const DecodeOptions& decode) {
  for (const auto& [subject, value, source] : list_settled(decode)) {
    const std::string key = std::string(kDecodeTable) + subject;
    const Entry* stated = find_entry(keys.main, key);
    if (find_key(key) == nullptr || subject == "type" ||
        (stated != nullptr && values::read_word(*stated) != "auto")) {
      continue;
    }
    keys.main.push_back(parse_override(key, value, source, false).front());
    const Entry open = parse_override(key, "auto", source, false).front();
    const bool can_be_open = subject != "score" && subject != "iou";
    for (Entries& fallback : keys.fallbacks) {
      if (can_be_open && find_entry(fallback, "model.path") != nullptr &&
          find_entry(fallback, key) == nullptr) {
        fallback.push_back(open);
      }
    }
  }
  return keys;
}

Recipe with_settled_keys(const Recipe& recipe) {
  const Entries on_cpu = parse_override("run.device", "cpu", "the default", false);
  try {
    OpenModel opened = open_entries(with_fallback(recipe.keys().main, on_cpu), 1, load_model);
    if (!names_decoder(opened.entries)) {
      return recipe;
    }
    complete_settings(opened, /*diagnoses=*/true);
    return Recipe(with_settled_keys(recipe.keys(), opened.settings.decode));
  } catch (const Error& error) {
    warn(
        fmt::format("the new recipe does not state how the outputs are read, because the original "
                    "does not load on the CPU: {}",
                    error.what()));
    return recipe;
  }
}

}  // namespace foveal
