#include "io/image_reader.h"

#include "core/fail.h"
#include "io/decode_file.h"

namespace foveal {
namespace {

/// A larger file is read anew when its turn comes, so that those that wait take little memory.
constexpr std::size_t kLargestHeld = 16 << 20;

ImageReader::Decode failing_with(const Error& error) {
  return [error](const ReadPlan&) -> Frame { throw Error(error); };
}

}  // namespace

ImageReader::Decode ImageReader::next() {
  Decode decode;
  try {
    decode = unless_out_of_memory([this] { return next_or_throw(); });
  } catch (const Error& error) {
    decode = failing_with(error);
  }
  if (!decode) {
    return {};
  }
  const std::string name = input_name(path_);
  const std::string place = has_several_ ? fmt::format("{}: frame {}", name, count_) : name;
  ++count_;
  return [=](const ReadPlan& reading) {
    try {
      return unless_out_of_memory([&] { return decode(reading); });
    } catch (const Error& error) {
      throw placed(error, name, place);
    }
  };
}

ImageReader::Decode ImageReader::next_or_throw() {
  if (file_.images > 0) {
    return next_page();
  }
  pages_ = nullptr;
  if (count_ == 0) {
    files_.emplace(Lookahead(path_));
  }
  std::optional<StoredFile> file = files_ ? files_->next() : std::nullopt;
  if (!file) {
    return {};
  }
  has_several_ |= files_->are_several() || file->images > 1;
  if (file->images > 1) {
    file_ = *std::move(file);
    return next_page();
  }
  if (std::error_code absent; !has_several_ && file->bytes.size() > kLargestHeld && path_ != "-" &&
                              std::filesystem::is_regular_file(path_, absent)) {
    return std::bind_front(read_for_model, path_);
  }
  return std::bind_front(decode_file, *std::move(file));
}

ImageReader::Decode ImageReader::next_page() {
  const std::size_t left = std::exchange(file_.images, 0) - 1;
  // A file that cannot be opened has one error for all its images.
  if (!pages_) {
    pages_ = file_.type->open(file_.bytes, options_.max_megapixels);
  }
  file_.images = left;
  return [decoded = pages_(), options = options_](const ReadPlan&) {
    return apply_options(decoded, options);
  };
}

}  // namespace foveal
