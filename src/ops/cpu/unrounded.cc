#include "ops/cpu/unrounded.h"

#include <algorithm>

#include "ops/cpu/lines.h"

namespace foveal::ops {

UnroundedWorker::UnroundedWorker(const Plan& plan)
    : plan_(plan),
      reader_(make_span_reader(plan.pixels)),
      colours_(reader_->planes() / (plan.options.keep_depth ? 2 : 1)),
      channels_(std::min(colours_, plan.channels())),
      resizer_(plan.pixels.resize, channels_),
      bytes_(reader_->planes(), reader_->width()),
      planes_(3, std::max(reader_->width(), plan.geometry.tensor.width)),
      packed_(1, 3 * plan.geometry.tensor.width) {}

void UnroundedWorker::run(const ImageView& frame, const TensorRows& out, int part, int parts) {
  const std::int64_t rows = plan_.geometry.tensor.height;
  reader_->start(frame);
  resizer_.forget();
  for (auto y = static_cast<int>(rows * part / parts); y < rows * (part + 1) / parts; ++y) {
    const int row = y - plan_.content.y;
    const auto load_row = [this](int source, float* samples) { load(source, samples); };
    const bool is_content = row >= 0 && row < plan_.content.height;
    write(is_content ? resizer_.read(row, load_row) : std::span<const float>(), out, y);
  }
}

void UnroundedWorker::load(int row, float* samples) {
  const int width = reader_->width();
  reader_->read(row, planes_of(bytes_, 0, reader_->planes()));
  for (int channel = 0; channel < colours_; ++channel) {
    if (!plan_.options.keep_depth) {
      convert_samples(bytes_[channel], DType::u8, planes_[channel], DType::f32, width);
      continue;
    }
    const std::uint8_t* low = bytes_[2 * channel];
    std::transform(low, low + width, bytes_[2 * channel + 1], planes_[channel],
                   [](int a, int b) { return static_cast<float>(a + 256 * b); });
  }
  if (colours_ > channels_) {
    for (int x = 0; x < width; ++x) {
      planes_[0][x] =
          deep_gray(plan_.pixels.color.gray, planes_[0][x], planes_[1][x], planes_[2][x]);
    }
  }
  pack_pixels({planes_[0], planes_[1], planes_[2]}, channels_, sizeof(float), width, samples);
}

void UnroundedWorker::write(std::span<const float> content, const TensorRows& out, int y) {
  const PreprocessOptions& options = plan_.options;
  const int width = plan_.geometry.tensor.width;
  const int left = plan_.content.x;
  const auto filled = static_cast<int>(content.size()) / channels_;
  for (int channel = 0; channel < plan_.channels(); ++channel) {
    std::fill_n(planes_[channel], width, options.pad[channel]);
  }
  for (int first = 0; first < plan_.channels() && filled > 0; first += channels_) {
    unpack_pixels(content.data(), channels_, sizeof(float), filled,
                  {planes_[first] + left, planes_[1] + left, planes_[2] + left});
  }
  const bool planar = options.layout == Layout::nchw;
  for (int channel = 0; channel < plan_.channels(); ++channel) {
    float* const line = planes_[channel];
    std::transform(line, line + width, line,
                   [&](float pixel) { return normalize(options, channel, pixel); });
    if (planar) {
      store_samples(line, width, options.dtype, out.at(channel, y));
    }
  }
  if (!planar) {
    pack_pixels({planes_[0], planes_[1], planes_[2]}, plan_.channels(), sizeof(float), width,
                packed_[0]);
    store_samples(packed_[0], width * plan_.channels(), options.dtype, out.at(0, y));
  }
}

}  // namespace foveal::ops
