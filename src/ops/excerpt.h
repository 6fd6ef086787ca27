#pragma once

#include <memory>
#include <string_view>
#include <vector>
#include "core/lru_cache.h"
#include "ops/plan.h"

namespace foveal::ops {

/// The columns and the rows of a picture that a resize reads, each in rising order. An image of
/// only their pixels gives the same tensor as the whole picture.
struct Excerpt {
  std::vector<int> columns;
  std::vector<int> rows;

  [[nodiscard]] Size size() const {
    return {static_cast<int>(columns.size()), static_cast<int>(rows.size())};
  }
  /// The part of the picture that it lies in.
  [[nodiscard]] Rect span() const {
    return {columns.front(), rows.front(), columns.back() + 1 - columns.front(),
            rows.back() + 1 - rows.front()};
  }
};

/// Whether nothing comes before the resize, and the CPU does it.
bool takes_excerpts(const PreprocessOptions& options);

Excerpt excerpt_for(const PreprocessOptions& options, Size picture);

/// A Preprocessor for images that hold only `excerpt_for` their pictures.
class ExcerptPreprocessor {
 public:
  ExcerptPreprocessor(PreprocessOptions options, int threads)
      : options_(std::move(options)), threads_(threads) {}

  Geometry run(const ImageView& excerpt, Size picture, const TensorView& out);

 private:
  struct Prepared {
    struct Key {
      ImageSpec picture;
      std::string_view target;

      bool operator==(const Key&) const = default;
    };

    Prepared(const Key& key, const PreprocessOptions& options, int threads);

    Plan plan;
    std::unique_ptr<Kernel> kernel;
  };

  PreprocessOptions options_;
  int threads_;
  LruCache<Prepared, 4> plans_;
};

}  // namespace foveal::ops
