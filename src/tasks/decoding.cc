#include "tasks/decoding.h"

#include <algorithm>
#include <string_view>

#include "core/fail.h"
#include "recipe/parser.h"
#include "tasks/task.h"
#include "tasks/ultralytics.h"

namespace foveal {
namespace {

constexpr const char* kBySuppression = "the model's own suppression";

/// Whether a key was written for a decoder that a flag or a fallback has since replaced.
bool is_for_replaced_type(const Entry& entry, const Entries& entries) {
  const Entry* type = find_entry(entries, "decode.type");
  const auto source = [](const Entry& one) { return one.origin.substr(0, one.origin.rfind(':')); };
  return type != nullptr && &entry < type &&
         (source(entry) != source(*type) ||
          std::ranges::count(entries, "decode.type", &Entry::key) > 1);
}

/// The task that the recipe, the metadata or the runtime calls for.
const Task& choose_task(const Entries& entries, Settler& settler) {
  const ModelInfo& model = settler.evidence.model;
  DecodeOptions& options = settler.options;
  const Task* named = find_task(options.type);
  if (model.detects && (named == nullptr || named->finds_only_boxes)) {
    // The recipe describes the head that was trained, whose decoding has moved into the runtime.
    options.outputs.clear();
    for (const Entry& entry :
         parse_keys("decode = { type = 'yolo', layout = 'end-to-end', activation = 'none', "
                    "coordinates = 'pixels', boxes = 'xyxy' }",
                    "the runtime")) {
      decode_table().assign(entry, options);
      options.sources[std::string(last_word(entry.key))] = entry.origin;
    }
    named = find_task(options.type);
  }
  if (named == nullptr) {
    std::vector<KeyInfo> keys;
    decode_table().list(keys);
    fail(ErrorCode::bad_recipe, "nothing says what the model's outputs mean; set decode.type to {}",
         find_key(keys, "decode.type")->expects);
  }
  if (find_entry(entries, "decode.type") == nullptr && options.type != "raw") {
    require_known_task(model);
  }
  if (settler.evidence.keeps_outputs && !named->takes_device_outputs) {
    fail(ErrorCode::bad_recipe,
         "run.cuda.keep_outputs needs decode.type = \"raw\", since the other decoders read the "
         "outputs on the CPU");
  }
  options.usual_score = named->usual_score;
  return *named;
}

void refuse_idle_keys(const Entries& entries, const Settler& settler) {
  for (const Entry* entry : entries_in(entries, "decode")) {
    const std::string_view word = last_word(entry->key);
    const bool describes_head =
        settler.evidence.model.detects &&
        (word == "strides" || word == "anchors" || word == "background" || word == "multi_label");
    if (settler.is_stated(word) && std::ranges::count(settler.keys, word) == 0 && !describes_head &&
        !is_for_replaced_type(*entry, entries)) {
      entry->reject(fmt::format("has no effect on this model, for which decode.type {} takes {}",
                                settler.options.type,
                                alternatives(std::span(settler.keys).subspan(1))));
    }
  }
}

void number_classes(Settler& settler) {
  const std::vector<std::string>& labels = settler.labels;
  std::vector<int>& numbers = settler.options.facts.classes = settler.options.class_numbers;
  for (const int id : numbers) {
    const std::string text = fmt::to_string(id);
    settler.refuse_if(std::ranges::count(labels, text) > 0 && settler.context().label(id) != text,
                      "classes",
                      fmt::format("has {0}, which is one class's number and another's label; "
                                  "write the label in quotes, as in \"{0}\"",
                                  id));
    settler.refuse_if(
        !labels.empty() && id >= std::ssize(labels), "classes",
        fmt::format("has the number {}, but there are {} labels, from 0", id, labels.size()));
  }
  for (const std::string& name : settler.options.class_labels) {
    settler.refuse_if(
        std::ranges::count(labels, name) == 0, "classes",
        fmt::format("names '{}', which is no class of the model; see model.labels", name));
    for (int id = 0; id < std::ssize(labels); ++id) {
      if (labels[id] == name) {
        numbers.push_back(id);
      }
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

/// Throws if a YOLO's scores are quantised so coarsely that objects would be lost.
void require_fine_scores(const Settler& settler) {
  // Leaves twenty levels from 0 to 1.
  constexpr float kCoarsestStep = 0.05F;
  const Evidence& evidence = settler.evidence;
  if (!settler.options.facts.joins_boxes_and_scores ||
      settler.options.activation != Activation::none) {
    return;
  }
  for (const std::size_t index : settler.options.facts.outputs) {
    const TensorInfo& output = settler.output(index);
    const std::optional quantization = output.quantization || evidence.is_origin_borrowed
                                           ? output.quantization
                                           : evidence.origin(index).quantization;
    if (quantization && quantization->scale > kCoarsestStep) {
      fail(ErrorCode::bad_model,
           "boxes and scores share the quantised output '{}', whose scale of {:.3g} is too coarse "
           "for scores from 0 to 1, so objects would be lost; keep the head in float, or export "
           "the boxes as fractions",
           output.name, quantization->scale);
    }
  }
}

std::vector<Settled> list_settled(const Settler& settler) {
  const DecodeOptions& options = settler.options;
  std::vector<Settled> list;
  for (const auto& [word, value] : decode_words(options)) {
    const auto source = options.sources.find(word);
    if (source != options.sources.end() && std::ranges::count(settler.keys, word) > 0) {
      list.push_back({word, value, source->second});
    }
  }
  list.insert(list.end(), settler.own_keys.begin(), settler.own_keys.end());
  const ModelFacts& facts = options.facts;
  if (facts.score_floor) {
    list.push_back({"score floor", fmt::to_string(*facts.score_floor), kBySuppression});
  }
  if (facts.list_size && !settler.is_stated("list_size")) {
    const std::string_view shown = facts.suppression_limits_list ? kBySuppression : kByShape;
    list.push_back({"list size", fmt::to_string(*facts.list_size),
                    std::string(facts.assumes_list_size ? kByConvention : shown)});
  }
  if (facts.class_list_size) {
    list.push_back({"class list size", fmt::to_string(*facts.class_list_size), kBySuppression});
  }
  return list;
}

Reporting reporting_of(const Settler& settler) {
  const DecodeOptions& options = settler.options;
  const bool has_background = std::ranges::count(settler.keys, "background") > 0 &&
                              options.background != DecodeOptions::kNoBackground;
  return {.threshold = options.threshold(),
          .score_floor = options.facts.score_floor,
          .max_rows = settler.max_rows.value_or(options.max_detections),
          .is_class_agnostic = options.agnostic,
          .scores_add_up_to_one = options.multi_label == MultiLabel::no,
          .background = has_background ? options.background : std::nullopt,
          .reports_background = has_field(settler.fields, "mask"),
          .classes = options.facts.classes,
          .finds_blobs = options.facts.finds_blobs,
          .assumes_list_size = options.facts.assumes_list_size,
          .hides_edges = options.facts.hides_edges};
}

}  // namespace

void list_decode_keys(std::vector<KeyInfo>& keys) {
  decode_table().list(keys);
  for (const Task& task : all_tasks()) {
    if (task.list_keys != nullptr) {
      task.list_keys(keys);
    }
  }
}

bool names_decoder(const Entries& entries) {
  return find_entry(entries, "preset") != nullptr || find_entry(entries, "decode.type") != nullptr;
}

bool is_judged_by_default(const Entries& entries) {
  const Entries all = with_preset(entries);
  const Entry* type = find_entry(all, "decode.type");
  const Task* task = type != nullptr ? find_task(values::read_word(*type)) : nullptr;
  return task != nullptr && task->is_judged_by_default;
}

std::filesystem::path bank_of(const Entries& entries) {
  const Entry* bank = find_entry(entries, "decode.bank");
  return bank != nullptr ? values::Path::read(*bank).value_or("") : "";
}

Decoding settle_decoding(const Entries& entries, std::vector<std::string> labels,
                         const Evidence& evidence) {
  Settler settler(with_preset(entries), std::move(labels), evidence);
  const MakeDecoder make = choose_task(entries, settler).settle(settler);
  refuse_idle_keys(entries, settler);
  if (std::ranges::count(settler.keys, "classes") > 0) {
    number_classes(settler);
  }
  keep_above_floor(entries, settler.options);
  if (!evidence.allows_coarse_scores) {
    require_fine_scores(settler);
  }

  const DecodeOptions& options = settler.options;
  return {.labels = settler.labels,
          .fields = settler.fields,
          .reporting = reporting_of(settler),
          .named_outputs = options.outputs,
          .settled = list_settled(settler),
          .has_ranked_rows = options.facts.has_ranked_rows,
          .mixes_batch = options.facts.mixes_batch,
          .joins_boxes_and_scores =
              options.facts.joins_boxes_and_scores && options.layout != OutputLayout::split,
          .can_split_head = options.facts.can_split_head,
          .make_decoder = [make, options, outputs = evidence.model.outputs,
                           names = settler.labels] { return make({options, outputs, names}); }};
}

Recipe::Keys with_settled_keys(Recipe::Keys keys, const Decoding& decoding, bool is_compiled) {
  std::vector<KeyInfo> known;
  list_decode_keys(known);
  for (const auto& [subject, value, source] : decoding.settled) {
    const std::string key = "decode." + subject;
    const Entry* stated = find_entry(keys.main, key);
    const bool may_move = is_compiled && (value == "nchw" || value == "nhwc");
    if (find_key(known, key) == nullptr || subject == "type" || may_move ||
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

}  // namespace foveal
