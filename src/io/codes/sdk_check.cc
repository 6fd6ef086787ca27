// Compiled only with FOVEAL_CHECK_ZXING_SDK: zxing_api.h must agree with the library's header.

#if __has_include(<ZXingC.h>)

#include "core/sdk_check.h"

#include <ZXingC.h>

#include "io/codes/code_formats.h"

namespace foveal::zxing {

FOVEAL_FOR_EACH_ZXING_CALL(FOVEAL_CHECK_CALL)

CHECK_VALUE(kGrayImage, ZXing_ImageFormat_Lum);

constexpr Format named(std::string_view name) {
  return std::ranges::find(kCodeFormats, name, &CodeFormat::name)->format;
}

CHECK_VALUE(named("qr"), ZXing_BarcodeFormat_QRCode);
CHECK_VALUE(named("data-matrix"), ZXing_BarcodeFormat_DataMatrix);
CHECK_VALUE(named("aztec"), ZXing_BarcodeFormat_AztecCode);
CHECK_VALUE(named("pdf417"), ZXing_BarcodeFormat_PDF417);
CHECK_VALUE(named("code-128"), ZXing_BarcodeFormat_Code128);
CHECK_VALUE(named("code-93"), ZXing_BarcodeFormat_Code93);
CHECK_VALUE(named("ean-upc"), ZXing_BarcodeFormat_EANUPC);
CHECK_VALUE(named("databar"), ZXing_BarcodeFormat_DataBar);
CHECK_VALUE(named("code-39"), ZXing_BarcodeFormat_Code39);
CHECK_VALUE(named("itf"), ZXing_BarcodeFormat_ITF);
CHECK_VALUE(named("codabar"), ZXing_BarcodeFormat_Codabar);

}  // namespace foveal::zxing

#endif
