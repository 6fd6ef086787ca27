#include "engine/json.h"

#include "engine/rejects.h"
#include "io/json.h"

namespace foveal {
namespace {

constexpr int kScoreDecimals = 4;
constexpr int kPixelDecimals = 2;

Json corners_of(const Box& box) {
  return {rounded(box.x1, kPixelDecimals), rounded(box.y1, kPixelDecimals),
          rounded(box.x2, kPixelDecimals), rounded(box.y2, kPixelDecimals)};
}

/// An array with an object for each item: its class and label, and what `add` puts in.
template <class Items, class Add>
Json list_by_class(const Items& items, const Add& add) {
  Json list = Json::array();
  for (const auto& item : items) {
    add(item, list.emplace_back(Json{{"class", item.class_id}, {"label", item.label}}));
  }
  return list;
}

void add_findings(const Source& source, const Result& result, DecodeType type, Json& line) {
  const auto add_score = [](const auto& item, Json& to) {
    to["score"] = rounded(item.score, kScoreDecimals);
  };
  if (type == DecodeType::classify) {
    line["classes"] = list_by_class(result.classes, add_score);
  } else if (type == DecodeType::segment) {
    line["segments"] = list_by_class(
        result.segments, [](const Segment& item, Json& to) { to["pixels"] = item.pixels; });
  } else if (type == DecodeType::raw) {
    for (std::size_t i = 0; i < result.outputs.size(); ++i) {
      const auto& [output, tensor] = result.outputs[i];
      Json& to = line["outputs"][i] = {
          {"name", output}, {"dtype", name(tensor.dtype())}, {"shape", tensor.shape()}};
      if (const auto& quantization = tensor.view().quantization) {
        to["scale"] = quantization->scale;
        to["zero_point"] = quantization->zero_point;
      }
      if (i < source.tensors.size() && !source.tensors[i].empty()) {
        to["file"] = source.tensors[i];
      }
    }
  } else {
    line["detections"] = list_by_class(result.detections, [&](const Detection& item, Json& to) {
      add_score(item, to);
      to["box"] = corners_of(item.box);
    });
  }
}

void add_reject(const Source& source, const Settings& settings, Json& line) {
  if (saves_rejects(settings)) {
    line["reject"] = json_of(fate_of(source));
  }
}

}  // namespace

Json json_of(const Reject& reject) {
  return reject.saved ? Json{{"saved", true}, {"file", reject.file}}
                      : Json{{"saved", false}, {"reason", reject.reason}};
}

std::string json_line(const Source& source, const Outcome& outcome, const Settings& settings) {
  Json line{{"source", source.path}};
  if (source.frame) {
    line["frame"] = *source.frame;
  }
  if (source.time) {
    line["time"] = rounded(*source.time, 6);
  }
  if (const auto* error = std::get_if<Error>(&outcome)) {
    if (settings.verdict.enabled) {
      line["verdict"] = "NG";
      line["reasons"] = Json::array({error->what()});
      add_reject(source, settings, line);
    }
    line["error"] = json_of(*error);
    return json_text(line) + '\n';
  }
  const auto& result = std::get<Result>(outcome);
  line["width"] = result.size.width;
  line["height"] = result.size.height;
  if (result.seen) {
    line["seen"] = corners_of(*result.seen);
  }
  line["backend"] = result.backend;
  line["device"] = result.device;
  if (result.fallback > 0) {
    line["fallback"] = result.fallback;
  }
  if (result.verdict) {
    line["verdict"] = result.verdict->ok ? "OK" : "NG";
    line["reasons"] = result.verdict->reasons;
    if (!result.verdict->ok) {
      add_reject(source, settings, line);
    }
  }
  add_findings(source, result, settings.decode.type, line);
  if (!source.mask.empty()) {
    line["mask"] = source.mask;
  }
  if (!source.drawing.empty()) {
    line["drawing"] = source.drawing;
  }
  if (source.output_error) {
    line["error"] = json_of(*source.output_error);
  }
  line["ms"] = {{"wait", rounded(result.ms.wait, 3)},
                {"read", rounded(result.ms.read, 3)},
                {"preprocess", rounded(result.ms.preprocess, 3)},
                {"copy", rounded(result.ms.copy, 3)},
                {"infer", rounded(result.ms.infer, 3)},
                {"decode", rounded(result.ms.decode, 3)}};
  if (result.ms.upload + result.ms.download > 0) {
    line["ms"]["upload"] = rounded(result.ms.upload, 3);
    line["ms"]["download"] = rounded(result.ms.download, 3);
  }
  return json_text(line) + '\n';
}

}  // namespace foveal
