// The bank's file, which docs/reference/formats.md describes.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <string>

#include "bank/bank.h"
#include "bank/witness.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/half.h"
#include "graph/model_digest.h"
#include "io/bytes.h"
#include "io/files.h"
#include "ops/neighbours/index.h"

namespace foveal::bank {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "FOVEALBK";
constexpr std::int32_t kVersion = 1;
constexpr std::size_t kDigestSize = 32;

class Writer {
 public:
  void number(const auto& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
  void list(const auto& items, const auto& each) {
    number(static_cast<std::int32_t>(items.size()));
    std::ranges::for_each(items, each);
  }
  void numbers(const auto& values) {
    list(values, [&](auto value) { number(value); });
  }
  void halves(const std::vector<float>& values) {
    constexpr float kLargest = 65504;
    list(values, [&](float one) { number(float_to_half(std::clamp(one, -kLargest, kLargest))); });
  }

  std::string bytes{kMagic};
};

/// Past the end it gives zeros, and is no longer sound.
class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  template <class Number>
  void number(Number& value) {
    is_sound_ &= rest_.size() >= sizeof(value);
    if (value = 0; is_sound_) {
      std::memcpy(&value, rest_.data(), sizeof(value));
      rest_ = rest_.subspan(sizeof(value));
      is_sound_ = std::isfinite(value);
    }
  }
  template <class Item>
  void list(std::vector<Item>& items, const auto& each) {
    std::int32_t count = 0;
    number(count);
    while (is_sound_ && std::ssize(items) < count) {
      each(items.emplace_back());
    }
  }
  void numbers(auto& values) {
    list(values, [&](auto& value) { number(value); });
  }
  void halves(std::vector<float>& values) {
    list(values, [&](float& value) {
      std::uint16_t half = 0;
      number(half);
      value = half_to_float(half);
      is_sound_ &= std::isfinite(value);
    });
  }

  [[nodiscard]] bool has_read_all() const { return is_sound_ && rest_.empty(); }

 private:
  Bytes rest_;
  bool is_sound_ = true;
};

/// The order of the file, for a Writer and for a Reader.
void transfer(auto& file, auto& bank) {
  const auto numbers = [&](auto&... each) { (file.number(each), ...); };
  auto& [frame, area, png] = bank.witness;
  numbers(bank.limit, frame.width, frame.height, area.width, area.height);
  file.numbers(png);
  file.list(bank.layers, [&](auto& layer) {
    numbers(layer.channels, layer.grid.width, layer.grid.height, layer.shift_x, layer.shift_y);
    file.numbers(layer.witness);
  });
  file.list(bank.views, [&](auto& view) {
    numbers(view.layer, view.reach, view.worst, view.usual, view.spread);
    file.numbers(view.mean);
    file.numbers(view.whitening);
    file.halves(view.patches);
  });
}

bool is_consistent(const Bank& bank) {
  constexpr int kLongestGrid = 4096;
  constexpr int kFarthestReach = 8;
  const auto is_within = [](std::int64_t value, std::int64_t most) {
    return value > 0 && value <= most;
  };
  const auto is_layer = [&](const Layer& layer) {
    return is_within(layer.channels, ops::kMostDimensions) &&
           is_within(layer.grid.width, kLongestGrid) &&
           is_within(layer.grid.height, kLongestGrid) && std::abs(layer.shift_x) <= 1 &&
           std::abs(layer.shift_y) <= 1 &&
           std::ssize(layer.witness) == kWitnessCells * layer.dimensions();
  };
  const auto is_view = [&](const View& view) {
    const std::size_t side = view.mean.size();
    return view.layer >= 0 && view.layer < std::ssize(bank.layers) &&
           view.dimensions() == bank.layers[view.layer].dimensions() &&
           view.reach >= View::kWhole && view.reach <= kFarthestReach &&
           is_within(view.worst, kMostPatches) && view.spread > 0 &&
           view.whitening.size() == side * side && view.patches.size() % side == 0 &&
           is_within(view.points().size(), kMostPatches);
  };
  const auto [width, height] = bank.witness.frame;
  return bank.limit > 0 && is_within(width, kMaxSide) && is_within(height, kMaxSide) &&
         !bank.views.empty() && std::ranges::all_of(bank.layers, is_layer) &&
         std::ranges::all_of(bank.views, is_view);
}

}  // namespace

Bank read_bank(const std::filesystem::path& path) {
  InputFile file(path, ErrorCode::bad_model);
  const Bytes bytes = file.whole();
  const std::size_t head = kMagic.size() + sizeof(kVersion);
  if (!text_of(bytes).starts_with(kMagic)) {
    fail(ErrorCode::bad_model, "{} is no bank; `foveal teach` writes one beside its recipe",
         file.name());
  }
  if (const auto version = Numbers{bytes}(kMagic.size(), sizeof(kVersion)); version > kVersion) {
    fail(ErrorCode::bad_model,
         "{} is a bank of version {}, and this release reads version {}; upgrade Foveal",
         file.name(), version, kVersion);
  }
  Bank bank;
  if (bytes.size() > head + kDigestSize) {
    const Bytes body = bytes.first(bytes.size() - kDigestSize);
    if (Reader reader(body.subspan(head));
        content_digest({}, text_of(body)) == text_of(bytes.last(kDigestSize))) {
      transfer(reader, bank);
      if (reader.has_read_all() && is_consistent(bank)) {
        return bank;
      }
    }
  }
  fail(ErrorCode::bad_model, "{} is damaged or cut off; copy it again, or teach again",
       file.name());
}

void write_bank(const std::filesystem::path& path, const Bank& bank) {
  Writer writer;
  writer.number(kVersion);
  transfer(writer, bank);
  writer.bytes += content_digest({}, writer.bytes);
  write_file(path, bytes_of(writer.bytes));
}

}  // namespace foveal::bank
