#include "bringup/teach/feature_reader.h"

#include <algorithm>

#include "bank/witness.h"
#include "bringup/teach/in_parallel.h"
#include "bringup/teach/taught_keys.h"
#include "core/errors.h"
#include "io/decode_file.h"
#include "pipeline/executors/picture.h"
#include "pipeline/preprocessing/tiling.h"

namespace foveal::teach {
namespace {

/// Each holds a frame and a session.
constexpr int kMostStreams = 8;

std::vector<FramePart> parts_of(const Frame& frame, const Resolved& resolved) {
  if (!resolved.tile.enabled) {
    return {frame};
  }
  const TileGrid grid(resolved.tile, frame.pixels.size(), resolved.preprocess.region);
  std::vector<FramePart> parts;
  for (const Rect& tile : grid.tiles()) {
    parts.emplace_back(frame).box = box_of(tile);
  }
  return parts;
}

}  // namespace

FeatureReader::FeatureReader(const Recipe& recipe, std::span<const bank::Layer> layers)
    : layers_(layers),
      loaded_(
          resolve_model(open_model(without_decoder(recipe), kMostStreams), {.is_judged = true})),
      resolved_(loaded_.resolved) {
  // The raw outputs are no result here, so they are no obstacle to tiles.
  resolved_.decoding.fields.clear();
  resolved_.tile = resolve_tiles(read_settings(recipe.keys().main).tile, resolved_);
  if (resolved_.tile.enabled) {
    resolved_.reading.excerpt_for = nullptr;
  }
  for (int i = 0; i < resolved_.run.streams; ++i) {
    runners_.emplace_back(*loaded_.model, resolved_, nullptr);
  }
}

void FeatureReader::read(std::span<const std::string> paths,
                         const std::function<void(std::span<const Pass>)>& use,
                         const std::function<void()>& done) {
  struct Job {
    std::size_t image;
    std::size_t tiles;
    FramePart part;
  };
  std::vector<Pass> passes(streams());
  for (std::size_t first = 0; first < paths.size(); first += streams()) {
    std::vector<Frame> frames(std::min(streams(), paths.size() - first));
    in_parallel(frames.size(), threads(), [&](std::size_t i) {
      frames[i] = read_for_model(paths[first + i], resolved_.reading);
    });
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      const std::vector parts = parts_of(frames[i], resolved_);
      for (const FramePart& part : parts) {
        jobs.push_back({first + i, parts.size(), part});
      }
    }
    for (std::size_t next = 0; next < jobs.size(); next += streams()) {
      const std::size_t count = std::min(streams(), jobs.size() - next);
      in_parallel(count, threads(), [&](std::size_t i) {
        const Job& job = jobs[next + i];
        passes[i].image = job.image;
        passes[i].tiles = job.tiles;
        if (const std::optional error = error_of(
                [&] { passes[i].features.load(layers_, runners_[i].run_one(job.part)); })) {
          throw with_source(paths[job.image], *error);
        }
      });
      use(std::span(passes).first(count));
    }
    std::ranges::for_each(frames, [&](const Frame& /*frame*/) { done(); });
  }
}

bank::Features FeatureReader::read_witness(const bank::Witness& witness) {
  const std::vector outputs =
      run_picture(runners_.front(), resolved_, bank::picture_of(witness), witness.frame);
  bank::Features features;
  features.load(layers_, std::vector<TensorView>(outputs.begin(), outputs.end()));
  return features;
}

}  // namespace foveal::teach
