#include "io/file_types.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace foveal {
namespace {

using namespace std::string_view_literals;

struct Signature {
  /// '?' stands for any byte.
  std::string_view pattern;
  FileType type;
};

constexpr FileType kTiff{"TIFF", decode_tiff, measure_tiff, open_tiff_pages};

/// The first match counts.
constexpr std::array kSignatures = std::to_array<Signature>({
    {"\xff\xd8\xff"sv, {"JPEG", decode_jpeg, measure_jpeg}},
    {"\x89PNG"sv, {"PNG", decode_png, measure_png, open_png_frames}},
    {"II*\0????CR\2"sv, {"Canon camera raw"}},
    {"II*\0"sv, kTiff},
    {"MM\0*"sv, kTiff},
    {"II+\0"sv, kTiff},
    {"MM\0+"sv, kTiff},
    {"BM?????????????\0\0\0"sv, {"BMP", decode_bmp, measure_bmp}},
    {"RIFF????WEBP"sv, {"WebP", decode_webp, measure_webp, open_webp_frames}},
    {"GIF87a"sv, {"GIF"}},
    {"GIF89a"sv, {"GIF"}},
    {"????ftypavi"sv, {"AVIF"}},
    {"????ftyphei"sv, {"HEIC"}},
    {"????ftyphev"sv, {"HEIC"}},
    {"????ftypmif1"sv, {"HEIF (HEIC or AVIF)"}},
    {"????ftypmsf1"sv, {"HEIF (HEIC or AVIF)"}},
    {"????ftypcrx "sv, {"Canon camera raw"}},
    {"\xff\x0a"sv, {"JPEG XL"}},
    {"\0\0\0\x0cJXL "sv, {"JPEG XL"}},
    {"\xff\x4f\xff\x51"sv, {"JPEG 2000"}},
    {"\0\0\0\x0cjP  "sv, {"JPEG 2000"}},
    {"II\xbc"sv, {"JPEG XR"}},
    {"v/1\x01"sv, {"OpenEXR"}},
    {"#?RADIANCE"sv, {"Radiance HDR"}},
    {"8BPS\0"sv, {"Photoshop"}},
    {"qoif"sv, {"QOI"}},
    {"P7\n"sv, {"PAM"}},
    {"PF\n"sv, {"PFM"}},
    {"Pf\n"sv, {"PFM"}},
});

constexpr FileType kPnm{"PNM", decode_pnm, measure_pnm};

constexpr std::array kExtensions = std::to_array<std::string_view>({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp",  ".webp", ".pbm",
    ".pgm", ".ppm",  ".pnm", ".pam",  ".pfm", ".gif", ".avif", ".heic", ".heif", ".jxl",
    ".jp2", ".j2k",  ".jxr", ".exr",  ".psd", ".qoi", ".dng",  ".cr2",  ".cr3",
});

/// Two letters are too weak a sign, so a number or a comment must follow them.
bool is_pnm(std::string_view head) {
  if (head.size() < 4 || head[0] != 'P' || head[1] < '1' || head[1] > '6') {
    return false;
  }
  const std::size_t next = head.find_first_not_of(" \t\r\n\v\f", 2);
  return next != std::string_view::npos &&
         (head[next] == '#' || (next > 2 && head[next] >= '0' && head[next] <= '9'));
}

}  // namespace

const FileType* identify(Bytes head) {
  const std::string_view text = text_of(head).substr(0, kSignatureSize);
  const auto matches = [](char wanted, char found) { return wanted == '?' || wanted == found; };
  for (const auto& [pattern, type] : kSignatures) {
    if (std::ranges::equal(pattern, text.substr(0, pattern.size()), matches)) {
      return &type;
    }
  }
  return is_pnm(text) ? &kPnm : nullptr;
}

bool has_image_extension(const std::filesystem::path& path) {
  return std::ranges::count(kExtensions, lowercase(path.extension().native())) > 0;
}

}  // namespace foveal
