#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "foveal/error.h"
#include "foveal/image.h"
#include "foveal/tensor.h"

#pragma GCC visibility push(default)
namespace foveal {

// Every struct here may gain members, so name the ones that you use.
// A `label` is the class's name, or its number as text where there are no labels.

struct Classification {
  int class_id = 0;
  std::string label;
  float score = 0;
};

struct Later;

struct Detection {
  int class_id = 0;
  std::string label;
  float score = 0;
  /// In the frame's pixels, clipped to it or to the recipe's region.
  Box box;
  /// What else the model gives for this object, by its column's name, such as "keypoints".
  std::map<std::string, Tensor, std::less<>> attributes;
  /// What a later model has read in it.
  std::string text;
  /// The id of its track, from 1. It is 0 until the track is confirmed.
  std::int64_t track = 0;
  /// One for each [[then]] that is for its class.
  std::vector<Later> then;
};

/// A grey image of `area`, which is 255 on an instance's or a blob's mask and 0 elsewhere. Throws
/// for a detection that has none.
Image mask_of(const Detection& detection, Rect area);

/// One class that occurs in a mask.
struct Segment {
  int class_id = 0;
  std::string label;
  std::int64_t pixels = 0;
};

/// How unlike a good part a frame is. Above the threshold, its regions are the detections.
struct Anomaly {
  /// Both are from 0 to 1.
  float score = 0;
  float threshold = 0;
  /// A grey u8 image of the frame's size, in which 255 is a score of 1. It is 0 where the model
  /// did not see the frame.
  Image map;
};

/// A barcode, a QR code or a Data Matrix that could be read.
struct Code {
  /// As in the recipe's codes.formats, such as "qr".
  std::string format;
  std::string text;
  /// Clockwise from the code's own top left.
  std::array<Point, 4> corners;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Milliseconds spent in each stage.
struct Timings {
  double read = 0;
  double preprocess = 0;
  double infer = 0;
  double decode = 0;
  /// To and from a device's memory. It is 0 where the runtime reads the preprocessor's own output.
  double copy = 0;
  /// In an engine's queue, before the other stages.
  double wait = 0;
  /// Of the frame to a GPU that preprocesses it, and of the tensor back to a model elsewhere.
  double upload = 0;
  double download = 0;
};

/// What the recipe's [verdict] rules make of a frame.
struct Verdict {
  bool ok = false;
  /// A sentence for each rule that the frame breaks.
  std::vector<std::string> reasons;
};

/// What became of a rejected frame that was to be saved.
struct Reject {
  /// It is on the disk, and will outlast a power cut.
  bool saved = false;
  /// If so, its image's name in the recipe's rejects.folder; if not, why not.
  std::string file;
  std::string reason;
};

/// A tracked object that has left the view.
struct Part {
  /// It is 0 for one that broke a rule, and was seen too briefly to get an id.
  std::int64_t track = 0;
  /// The class that it had most often.
  int class_id = 0;
  std::string label;
  /// How many frames saw it, and the times of the first and the last.
  std::int64_t frames = 0;
  double first_time = 0;
  double last_time = 0;
  /// The best reading of its text, and each code that was read on it.
  std::string text;
  std::vector<Code> codes;
  /// Over all those frames. Set if the recipe has rules.
  std::optional<Verdict> verdict;
  /// Of its worst frame. Set by an Engine for an NG, if the recipe has a rejects.folder.
  std::optional<Reject> reject;
};

struct Crossings {
  std::int64_t in = 0;
  std::int64_t out = 0;
};

/// The running totals of one [[count]], for one source.
struct Count {
  std::string name;
  /// A line's two points, or a zone's corners.
  std::vector<Point> outline;
  Crossings total;
  /// By label, where several classes are counted.
  std::map<std::string, Crossings> classes;

  [[nodiscard]] bool is_zone() const { return outline.size() > 2; }
};

/// A list of boxes that was full, and so may have lost some.
struct FullList {
  /// No lost box scored more.
  float score = 0;
  /// What limited it, such as "decode.max_detections = 300".
  std::string limit;
};

/// A part of a result that a recipe fills: "classes", "boxes", "mask", "anomaly", "embedding",
/// "text", "codes", "outputs", or something that each detection has.
struct FieldInfo {
  std::string name;
  /// The field's arrays, where the model decides their types and shapes.
  std::vector<TensorInfo> arrays;
};

/// What a model found in one frame.
struct Result {
  /// Which of the members below the recipe fills, even if it found nothing in this frame.
  std::vector<FieldInfo> fields;

  /// The frame's size.
  Size size;
  /// Set where a crop kept part of the frame, or of the recipe's region, from the model: the part
  /// that it saw.
  std::optional<Box> seen;

  /// Best first.
  std::vector<Classification> classes;
  /// Best first.
  std::vector<Detection> detections;
  std::optional<FullList> full_list;
  /// A grey image of the frame's size that holds each pixel's class: u8, or u16 for more than 255
  /// classes. Pixels that the model did not see hold the type's largest value.
  Image mask;
  /// The classes in `mask`, largest first.
  std::vector<Segment> segments;
  /// Set with `mask`: the class that stands for nothing, or -1 if none does.
  std::optional<int> background;
  std::optional<Anomaly> anomaly;
  std::vector<float> embedding;
  /// What was read, with a line for each row, and how sure the model is of it.
  std::optional<std::string> text;
  float text_score = 0;
  /// With those of later models.
  std::vector<Code> codes;
  /// Copies of the model's outputs, from the `raw` decoder.
  std::vector<NamedTensor> outputs;
  /// Set if the recipe has rules.
  std::optional<Verdict> verdict;
  /// Set by an Engine for an NG, if the recipe has a rejects.folder.
  std::optional<Reject> reject;
  /// With [track]: the parts that have left by this frame, and the totals so far.
  std::vector<Part> parts;
  std::vector<Count> counts;

  /// The runtime and the hardware that ran the model.
  std::string backend;
  std::string device;
  /// Which of the recipe's fallbacks that was, from 1; 0 is its first choice.
  int fallback = 0;
  Timings ms;
};

/// What a later model made of one detection.
struct Later {
  /// That of its [[then]].
  std::string name;
  /// In the whole frame's coordinates. It has no mask image and no anomaly map.
  Result result;
  /// In place of the result.
  std::optional<Error> error;
  /// The later model's decode.score.
  float threshold = 0;
};

/// What is left of a tracked source at its end.
struct SourceEnd {
  std::string source;
  /// Those that were still in view.
  std::vector<Part> parts;
  std::vector<Count> counts;
};

/// One line of JSON without its line end, with the members of `foveal run --json`.
std::string to_json(const Result& result);
std::string to_json(const SourceEnd& ending);

}  // namespace foveal
#pragma GCC visibility pop
