#include "io/codes/code_reader.h"

#include <algorithm>

#include "core/fail.h"
#include "io/codes/code_formats.h"
#include "io/unicode.h"

namespace foveal {
namespace {

const zxing::Api& zxing_api() {
  static const zxing::Api api = [] {
    using namespace zxing;
    const SharedLibrary library(zxing_spec());
    return Api{FOVEAL_FOR_EACH_ZXING_CALL(FOVEAL_LOAD_CALL)};
  }();
  return api;
}

std::string take_zxing_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, zxing_api().ZXing_free);
  return mend_utf8(text != nullptr ? text : "");
}

std::shared_ptr<void> own_or_fail(void* made, void (*release)(void*)) {
  if (made == nullptr) {
    fail(ErrorCode::runtime_failed, "zxing-cpp: {}",
         take_zxing_text(zxing_api().ZXing_LastErrorMsg()));
  }
  return {made, release};
}

Code code_of(const void* found) {
  const zxing::Api& api = zxing_api();
  const auto symbology = [](zxing::Format format) { return format & 0xff; };
  const auto* kind =
      std::ranges::find(kCodeFormats, symbology(api.ZXing_Barcode_format(found)),
                        [&](const CodeFormat& one) { return symbology(one.format); });
  Code code{std::string(kind != kCodeFormats.end() ? kind->name : "other"),
            take_zxing_text(api.ZXing_Barcode_text(found))};
  std::ranges::transform(api.ZXing_Barcode_position(found).corners, code.corners.begin(),
                         [](const std::array<int, 2>& corner) {
                           return Point{static_cast<float>(corner[0]),
                                        static_cast<float>(corner[1])};
                         });
  return code;
}

}  // namespace

const LibrarySpec& zxing_spec() {
  static const LibrarySpec spec{
      .title = "zxing-cpp",
      .variable = "FOVEAL_ZXING_LIBRARY",
      .files = {"libZXing.so.4"},
      .remedy =
          "Foveal's packages have it, and `./dev build` builds it; otherwise install "
          "zxing-cpp 3 with its C API"};
  return spec;
}

CodeReader::CodeReader(std::span<const std::string> formats)
    : options_(own_or_fail(zxing_api().ZXing_ReaderOptions_new(),
                           zxing_api().ZXing_ReaderOptions_delete)) {
  std::vector<zxing::Format> wanted;
  for (const CodeFormat& known : kCodeFormats) {
    if (formats.empty() ? known.has_checksum : std::ranges::count(formats, known.name) > 0) {
      wanted.push_back(known.format);
    }
  }
  zxing_api().ZXing_ReaderOptions_setFormats(options_.get(), wanted.data(),
                                             static_cast<int>(wanted.size()));
}

std::vector<Code> CodeReader::read(const ImageView& gray) const {
  const zxing::Api& api = zxing_api();
  const std::shared_ptr view =
      own_or_fail(api.ZXing_ImageView_new(gray.row(0), gray.width, gray.height, zxing::kGrayImage,
                                          static_cast<int>(gray.planes[0].stride), 1),
                  api.ZXing_ImageView_delete);
  const std::shared_ptr found =
      own_or_fail(api.ZXing_ReadBarcodes(view.get(), options_.get()), api.ZXing_Barcodes_delete);
  std::vector<Code> codes(api.ZXing_Barcodes_size(found.get()));
  for (int i = 0; i < std::ssize(codes); ++i) {
    codes[i] = code_of(api.ZXing_Barcodes_at(found.get(), i));
  }
  return codes;
}

}  // namespace foveal
