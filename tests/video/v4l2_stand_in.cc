// Preloaded, it stands in for the driver of a 64x48 YUYV camera at /dev/video-stand-in. Frame n has
// the luma 16 + n. Each time that it is opened it gives five frames, and is then unplugged.
//
// With STAND_IN_DAMAGED=N or STAND_IN_PADDED=N, so are the N frames after the first. With -1 all
// are, and it is never unplugged.

#include <linux/videodev2.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

constexpr int kWidth = 64;
constexpr int kHeight = 48;
constexpr int kBuffers = 16;
constexpr int kBufferSize = 1 << 16;

struct Camera {
  int descriptor = -1;
  /// A bit for each buffer that the driver may fill.
  unsigned queued = 0;
  int polls = 0;
  int frames = 0;
};

Camera camera;
int all_frames = 0;

int refuse(int reason) {
  errno = reason;
  return -1;
}

long spoilt_frames(const char* variable) {
  const char* count = std::getenv(variable);
  return count != nullptr ? std::strtol(count, nullptr, 10) : 0;
}

bool is_spoilt(long count) { return count < 0 || (camera.frames >= 1 && camera.frames <= count); }

int give_frame(v4l2_buffer& buffer) {
  const long damaged = spoilt_frames("STAND_IN_DAMAGED");
  const long padded = spoilt_frames("STAND_IN_PADDED");
  if (camera.frames == 5 && damaged + padded >= 0) {
    return refuse(ENODEV);
  }
  if (++camera.polls % 3 != 0 || camera.queued == 0) {
    return refuse(EAGAIN);
  }
  buffer.index = std::countr_zero(camera.queued);
  camera.queued &= camera.queued - 1;
  std::array<std::uint16_t, kWidth * kHeight> pixels{};
  pixels.fill(0x8000 + 16 + all_frames++);
  buffer.bytesused =
      pwrite(camera.descriptor, pixels.data(), sizeof pixels, buffer.index * kBufferSize);
  buffer.flags = is_spoilt(damaged) ? V4L2_BUF_FLAG_ERROR : 0;
  buffer.bytesused += is_spoilt(padded) ? 64 * kHeight : 0;
  buffer.timestamp = {std::time(nullptr) / 3600 * 3600, camera.frames++ * 40'000};
  return 0;
}

int answer(std::uint32_t request, void* argument) {
  auto& buffer = *static_cast<v4l2_buffer*>(argument);
  switch (request) {
    case VIDIOC_QUERYCAP:
      *static_cast<v4l2_capability*>(argument) = {.capabilities =
                                                      V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
      return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
      static_cast<v4l2_format*>(argument)->fmt.pix = {kWidth, kHeight, V4L2_PIX_FMT_YUYV};
      return 0;
    case VIDIOC_G_PARM:
      static_cast<v4l2_streamparm*>(argument)->parm.capture.timeperframe = {1, 25};
      return 0;
    case VIDIOC_REQBUFS: static_cast<v4l2_requestbuffers*>(argument)->count = kBuffers; return 0;
    case VIDIOC_QUERYBUF:
      buffer.length = kBufferSize;
      buffer.m.offset = buffer.index * kBufferSize;
      return 0;
    case VIDIOC_QBUF: camera.queued |= 1U << buffer.index; return 0;
    case VIDIOC_DQBUF: return give_frame(buffer);
    case VIDIOC_G_INPUT: *static_cast<int*>(argument) = 0; return 0;
    case VIDIOC_ENUMINPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF: return 0;
    default: return refuse(ENOTTY);
  }
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" int open64(const char* path, int flags, int mode) {
  if (path != std::string_view("/dev/video-stand-in")) {
    constexpr int kWorkingFolder = -100;
    return syscall(SYS_openat, kWorkingFolder, path, flags, mode);
  }
  camera = {memfd_create("camera", 0)};
  return ftruncate(camera.descriptor, kBuffers * kBufferSize) == 0 ? camera.descriptor : -1;
}

extern "C" int ioctl(int descriptor, unsigned long request, void* argument) {
  return descriptor == camera.descriptor ? answer(request, argument)
                                         : syscall(SYS_ioctl, descriptor, request, argument);
}

#pragma GCC visibility pop
