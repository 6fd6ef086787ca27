#include "pipeline/executors/code_executor.h"

#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "io/codes/code_reader.h"
#include "ops/fit.h"
#include "ops/homography.h"
#include "ops/plan.h"
#include "pipeline/executors/wrapper.h"
#include "results/fields/codes.h"

namespace foveal {
namespace {

/// Gives results with nothing in them.
class EmptyExecutor final : public Executor {
 public:
  explicit EmptyExecutor(const LoadedModel& loaded) : loaded_(loaded) {}

  std::vector<Result> run(std::span<const FramePart> parts) override {
    std::vector<Result> results;
    for (const FramePart& part : parts) {
      results.push_back({.size = part.full_size,
                         .backend = loaded_.model->backend(),
                         .device = loaded_.model->device(),
                         .fallback = loaded_.fallback});
    }
    return results;
  }
  Result run_tensors(std::span<const NamedTensor> /*inputs*/) override {
    fail(ErrorCode::bad_argument, "the recipe has no model, so it takes only images");
  }
  std::size_t verified_batch_size() override { return 1; }
  void check_health() override {}
  [[nodiscard]] bool decodes_blank() const override { return true; }
  [[nodiscard]] std::uint64_t heartbeat() const override { return 0; }
  void trace(std::vector<Span>* /*spans*/) override {}
  std::vector<PlacedNode> operator_times() override { return {}; }

 private:
  const LoadedModel& loaded_;
};

/// What lies in a crop's margin may be its neighbour's.
bool lies_in_margin(const FramePart& part, Point point) {
  if (part.margin == 0) {
    return false;
  }
  const auto [x1, y1, x2, y2] = part.box.value_or(Box());
  const TurnedBox box =
      part.turned.value_or(TurnedBox{{(x1 + x2) / 2, (y1 + y2) / 2}, {1, 0}, x2 - x1, y2 - y1});
  const ops::Vertex place =
      2 * (1 + 2 * part.margin) * (ops::Vertex{point.x, point.y} - box.centre);
  return std::abs(dot(box.way, place)) > box.width || std::abs(cross(box.way, place)) > box.height;
}

class CodeExecutor final : public Wrapper {
 public:
  CodeExecutor(std::unique_ptr<Executor> inner, const Resolved& resolved)
      : Wrapper(std::move(inner)), resolved_(resolved), reader_(resolved.codes.formats) {}

  std::vector<Result> run(std::span<const FramePart> parts) override {
    std::vector<Result> results = inner_->run(parts);
    Stopwatch stopwatch(spans_);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      results[i].fields = resolved_.fields;
      results[i].codes = read(parts[i]);
      results[i].ms.decode += stopwatch.lap("decode");
    }
    return results;
  }

 private:
  std::vector<Code> read(const FramePart& part) {
    ops::require_supported({}, part.pixels);
    const ImageView picture = part.turned ? cutter_.cut(part.pixels, *part.turned) : part.pixels;
    Rect region =
        part.box ? ops::region_around(*part.box, picture.size()) : resolved_.preprocess.region;
    region = ops::fit_frame({.fit = Fit::none}, picture.size(), region).region;
    const Homography to_frame =
        part.turned ? part.turned->to_frame() : ops::shift(region.x, region.y);
    std::vector<Code> codes = reader_.read(cutter_.convert(picture, region, PixelFormat::gray));
    for (Code& code : codes) {
      for (Point& corner : code.corners) {
        const auto [x, y] = ops::project(to_frame, corner.x, corner.y);
        corner = {static_cast<float>(x), static_cast<float>(y)};
      }
    }
    std::erase_if(codes, [&](const Code& code) { return lies_in_margin(part, centre_of(code)); });
    return codes;
  }

  const Resolved& resolved_;
  const CodeReader reader_;
  Cutter cutter_;
};

}  // namespace

std::unique_ptr<Executor> make_code_executor(std::unique_ptr<Executor> inner,
                                             const LoadedModel& loaded) {
  return std::make_unique<CodeExecutor>(
      inner ? std::move(inner) : std::make_unique<EmptyExecutor>(loaded), loaded.resolved);
}

}  // namespace foveal
