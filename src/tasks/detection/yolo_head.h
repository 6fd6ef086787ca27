#pragma once

// What the tasks that read a YOLO's head share.

#include <string_view>
#include "tasks/detection/extras.h"
#include "tasks/task.h"

namespace foveal {

/// What a YOLO of one of Ultralytics' tasks has beyond a detector.
struct YoloKind {
  /// As in an export's metadata.
  std::string_view task;
  ExtrasPlan extras;
  /// That of a finished list.
  BoxOrder listed_boxes = BoxOrder::xyxy;
};

/// Takes the keys that every YOLO honours, and what the metadata says. `facts.outputs` must hold
/// the head's. Returns whether those are a split head's maps.
bool begin_yolo(Settler& settler, const YoloKind& kind);

/// For a head that is one table.
MakeDecoder settle_yolo_table(Settler& settler, const YoloKind& kind);

/// All of that, for a table or for a YOLOv8's split head.
MakeDecoder settle_yolo(Settler& settler, const YoloKind& kind);

}  // namespace foveal
