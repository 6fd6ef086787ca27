#include "io/codecs/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <new>
#include <string_view>

#include "io/codecs/codec.h"

namespace foveal {
namespace {

/// The JPEG and fax decoders only warn when they make up pixels. These words mark such warnings.
constexpr std::array kLossWords = std::to_array<std::string_view>({
    "Premature",
    "premature end",
    "bad Huffman code",
    "instead of RST",
    "Line length mismatch",
    "Improper JPEG strip/tile size",
});

}  // namespace

TiffFile::TiffFile(Bytes file) : file_(file) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) {
    throw std::bad_alloc();
  }
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t {
    return static_cast<TiffFile*>(self)->file_.size();
  };
  tiff_.reset(TIFFClientOpenExt("TIFF", "rm", this, read, write, seek, close, size, nullptr,
                                nullptr, options.get()));
  check_tags(tiff_ != nullptr);
}

void TiffFile::turn_to(std::uint64_t directory) {
  first_fault_ = {};
  read_past_end_ = false;
  check_tags(TIFFCurrentDirOffset(get()) == directory ||
             TIFFSetSubDirectory(get(), directory) != 0);
}

void TiffFile::check_tags(bool succeeded) {
  if (succeeded) {
    // libtiff has got over whatever it met so far, such as a malformed private tag.
    first_fault_ = {};
    read_past_end_ = false;
  }
  check(succeeded);
}

void TiffFile::check(bool succeeded) const {
  const std::string_view fault = first_fault_.data();
  if (succeeded && fault.empty()) {
    return;
  }
  if (read_past_end_) {
    fail_cut_off("TIFF");
  }
  fail_damaged("TIFF", fault.empty() ? "its tags do not describe an image" : fault);
}

tmsize_t TiffFile::read(thandle_t self, void* out, tmsize_t size) {
  auto& source = *static_cast<TiffFile*>(self);
  const Bytes rest = source.file_.subspan(std::min<toff_t>(source.position_, source.file_.size()));
  const tmsize_t count = std::min<tmsize_t>(size, std::ssize(rest));
  std::copy_n(rest.data(), count, static_cast<std::uint8_t*>(out));
  source.position_ += count;
  source.read_past_end_ |= count < size;
  return count;
}

toff_t TiffFile::seek(thandle_t self, toff_t offset, int origin) {
  auto& source = *static_cast<TiffFile*>(self);
  if (origin != SEEK_CUR) {
    source.position_ = origin == SEEK_END ? source.file_.size() : 0;
  }
  return source.position_ += offset;
}

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                       va_list args) {
  if (Message& fault = static_cast<TiffFile*>(self)->first_fault_; fault.front() == '\0') {
    std::vsnprintf(fault.data(), fault.size(), format, args);
  }
  return 1;
}

int TiffFile::on_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                         va_list args) {
  Message warning{};
  std::vsnprintf(warning.data(), warning.size(), format, args);
  const auto is_said = [text = std::string_view(warning.data())](std::string_view words) {
    return text.find(words) != std::string_view::npos;
  };
  Message& fault = static_cast<TiffFile*>(self)->first_fault_;
  if (fault.front() == '\0' && std::ranges::any_of(kLossWords, is_said)) {
    fault = warning;
  }
  return 1;
}

}  // namespace foveal
