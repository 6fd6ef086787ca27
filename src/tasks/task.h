#pragma once

// What a task is.

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tasks/presets.h"
#include "tasks/settler.h"

namespace foveal {

/// Makes one thread's decoder, with whatever its task has settled beside the options.
using MakeDecoder = std::function<std::unique_ptr<Decoder>(const DecodeContext&)>;

/// For a decoder that is made from its context and these further arguments.
template <class Made, class... Arguments>
MakeDecoder decoder_of(const Arguments&... arguments) {
  return
      [=](const DecodeContext& context) { return std::make_unique<Made>(context, arguments...); };
}

/// One way to read a model's outputs. Each folder here with a task.cc defines one, as
/// `foveal::tasks::FOLDER::task()`.
struct Task {
  /// Its `decode.type`.
  std::string_view name;
  /// Decides all that the options leave open, and names the keys and the fields that it has.
  MakeDecoder (*settle)(Settler&);
  /// The default of `decode.score`.
  float usual_score = 0.25F;
  /// Appends the keys of [decode] that are its own. Null for none.
  void (*list_keys)(std::vector<KeyInfo>&) = nullptr;
  /// The `task` in the metadata of the Ultralytics exports that it reads, if any.
  std::string_view ultralytics_task;
  /// Its results are only boxes, so a runtime that gives a finished list may take its place.
  bool finds_only_boxes = false;
  /// It can take outputs that are in a GPU's memory.
  bool takes_device_outputs = false;
  /// Its threshold says what a defect is, so it needs no [verdict] table.
  bool is_judged_by_default = false;
  std::vector<Preset> presets;
};

std::span<const Task> all_tasks();

/// Null for an unknown name.
const Task* find_task(std::string_view name);

}  // namespace foveal
