#include "io/video/medium.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/fail.h"
#include "core/text.h"
#include "io/file_types.h"
#include "io/files.h"

namespace foveal::video {
namespace {

constexpr std::size_t kNowhere = std::string::npos;
constexpr std::string_view kAfterScheme = "://";
constexpr unsigned kV4l2Major = 81;

constexpr std::array kVideoExtensions = std::to_array<std::string_view>({
    ".mp4", ".m4v",  ".mov", ".3gp", ".mkv", ".webm", ".avi",  ".ts",   ".mts",  ".m2ts",
    ".mpg", ".mpeg", ".m2v", ".vob", ".flv", ".wmv",  ".asf",  ".ogv",  ".mxf",  ".nut",
    ".y4m", ".ivf",  ".264", ".265", ".dav", ".h264", ".h265", ".hevc", ".m3u8",
});

void require_plain_rtsp(const Address& address) {
  const std::string& text = address.reveal();
  require(text.starts_with("rtsp://") || text.starts_with("rtsps://"),
          "{}: a network address must start with rtsp:// or rtsps://", address.shown());
  // FFmpeg would take a part of such a password for the host, and name that in its errors.
  const std::size_t host = text.find(kAfterScheme) + kAfterScheme.size();
  const std::size_t at = text.rfind('@');
  require(at == kNowhere || at < text.find_first_of("/?#", host) || at < text.find(':', host),
          "{}: write / ? # in a password as %2F %3F %23, and @ after the host as %40",
          address.shown());
  const std::string& shown = address.shown();
  require(at != kNowhere ||
              shown.substr(host, shown.find_first_of("/?", host) - host).find('*') == kNowhere,
          "{}: a colon must be followed by a port's number, or by a password and @", shown);
}

bool is_video_file(const std::filesystem::path& path, bool is_regular) {
  const std::string extension = lowercase(path.extension().native());
  std::array<std::uint8_t, kSignatureSize> buffer{};
  Bytes head;
  try {
    // What is read from a pipe is gone.
    head = {buffer.data(), is_regular ? InputFile(path, ErrorCode::bad_image).read(buffer) : 0};
  } catch (const Error&) {
    return false;
  }
  // A run of JPEGs starts as one JPEG does.
  return extension == ".mjpeg" || extension == ".mjpg" ||
         (identify(head) == nullptr &&
          (has_video_signature(head) || std::ranges::count(kVideoExtensions, extension) > 0));
}

}  // namespace

std::optional<Medium> medium_of(const Address& address) {
  const std::string& input = address.shown();
  struct stat status{};
  if (address.has_secret() || ::stat(input.c_str(), &status) != 0) {
    if (address.has_secret() || input.find(kAfterScheme) != kNowhere) {
      require_plain_rtsp(address);
      return Medium::rtsp;
    }
    // It may be plugged in later.
    const bool is_camera = input.starts_with("/dev/video") || input.starts_with("/dev/v4l/");
    return is_camera ? std::optional(Medium::camera) : std::nullopt;
  }
  if (S_ISCHR(status.st_mode) && major(status.st_rdev) == kV4l2Major) {
    return Medium::camera;
  }
  const bool is_regular = S_ISREG(status.st_mode) && status.st_size > 0;
  return input != "-" && (is_regular || S_ISFIFO(status.st_mode)) &&
                 is_video_file(input, is_regular)
             ? std::optional(Medium::file)
             : std::nullopt;
}

bool has_video_signature(Bytes head) {
  using namespace std::string_view_literals;
  const auto has = [text = text_of(head)](std::size_t at, std::string_view bytes) {
    return text.substr(std::min(at, text.size())).starts_with(bytes);
  };
  return has(4, "ftyp") || has(0, "\x1a\x45\xdf\xa3") || (has(0, "RIFF") && has(8, "AVI ")) ||
         has(0, "FLV\x01") || has(0, "YUV4MPEG2") || has(0, "\0\0\x01\xba"sv);
}

std::string file_stem_of(const Address& address) {
  constexpr std::size_t kLongest = 100;
  const std::string& shown = address.shown();
  const std::size_t scheme = shown.find(kAfterScheme);
  std::size_t start = scheme != kNowhere ? scheme + kAfterScheme.size() : shown.rfind('/') + 1;
  start = std::max(start, shown.rfind('@') + 1);
  std::string stem = shown.substr(start, kLongest);
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return stem;
}

}  // namespace foveal::video
