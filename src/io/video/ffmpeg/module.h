#pragma once

// FFmpeg's structures change with each major release, so this folder is built as one module for
// each, which hides them behind these. It needs only FFmpeg's headers, and nothing else of
// Foveal's.

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

namespace foveal::video {

enum class Medium { file, rtsp, camera };

struct Option {
  const char* key;
  const char* value;
};

/// All that it points to must outlive the decoder.
struct Request {
  const char* address;
  Medium medium;
  /// For the demuxer, and what that leaves for the decoder.
  std::span<const Option> options;
  std::int64_t max_pixels;
  /// How long a live source may be silent.
  double timeout_seconds;
  /// Ends any wait. May be null.
  const std::atomic<bool>* stop;
  /// Gets each warning, with a topic that is the same for its repeats.
  void (*warn)(void* context, const char* topic, const char* message);
  void* context;
  /// 16-bit grey and Bayer samples are given as they are, and not converted.
  bool keeps_depth;
  /// More than one only for a file that can be read a second time.
  int threads;
};

struct Picture {
  /// One of Foveal's names, such as "i420".
  const char* format;
  int width;
  int height;
  /// The bits of the stream's samples, and whether the planes still have 16.
  int depth;
  bool is_deep;
  bool is_bt709;
  bool is_full_range;
  std::array<std::uint8_t*, 3> planes;
  std::array<int, 3> strides;
  /// As in EXIF, or 0 for a rotation that is no quarter turn.
  int orientation;
  /// From the first picture.
  double seconds;
  /// How long the call waited for a live source.
  double waited_ms;
  /// A live source's buffers were empty until just now.
  bool was_awaited;
  /// With a file's first picture, what of the file will not be given, if anything. Else null.
  const char* left_out;
  /// Keeps the planes, until it is given to Module::release.
  void* owner;
};

enum class Step {
  picture,
  /// A live source's frame was damaged, or depends on one that was. More will follow.
  lost,
  end,
  failed,
  out_of_memory,
};

/// Reads one source, for one thread at a time.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// The first call opens the source. Only a `picture` or a `lost` one may be followed by more.
  virtual Step next(Picture& picture) = 0;
  /// The cause of the last `lost` or `failed`.
  [[nodiscard]] virtual const char* fault() const = 0;
};

/// Writes one file, for one thread at a time. A call that fails returns false, and ends its use.
class Encoder {
 public:
  Encoder() = default;
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  /// The first picture makes the file, and the others are scaled to its size.
  virtual bool write(const std::uint8_t* rgb, int stride, int width, int height,
                     double seconds) = 0;
  virtual bool finish() = 0;
  [[nodiscard]] virtual const char* fault() const = 0;
};

/// Finds a function of one of FFmpeg's libraries, such as "swscale", or throws.
using FindFunction = void* (*)(const char* library, int major, const char* name);

/// What the module's one function, foveal_video_module, returns.
struct Module {
  /// As avformat_version gives it.
  unsigned oldest_avformat;
  /// Comes before the others.
  void (*bind)(FindFunction find);
  Decoder* (*create)(const Request& request);
  /// Any thread may call it, also after the decoder is gone.
  void (*release)(void* owner);
  /// The path's extension chooses the container.
  Encoder* (*create_encoder)(const char* path);
};

}  // namespace foveal::video
