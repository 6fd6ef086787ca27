#pragma once

// The part of HailoRT's binary interface that Foveal uses. sdk_check.cc compares it with an SDK.

#include <array>
#include <cstdint>

#include "backends/compiled.h"

namespace foveal::hailo {

enum class Status {
  ok = 0,
  timeout = 4,
  not_implemented = 7,
  firmware_mismatch = 16,
  bad_hef = 26,
  no_driver = 64,
  device_in_use = 73,
  no_free_device = 74,
  driver_mismatch = 76,
  corrupt_hef = 91,
  unsupported_hef = 92,
  wrong_chip = 93,
};

inline constexpr std::size_t kMostStreams = 40;
inline constexpr std::size_t kMostNetworks = 8;

enum class Type { automatic, u8, u16, f32 };

/// On the host, fcr and f8cr are NHWC too, and old_nms is nms_by_class.
enum class Order {
  automatic = 0,
  nhwc = 1,
  fcr = 3,
  f8cr = 4,
  nhw = 5,
  nc = 6,
  old_nms = 9,
  nchw = 11,
  nms_by_class = 22,
};

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
  std::uint32_t revision;
};

struct DeviceId {
  std::array<char, 32> text;
};

struct DeviceSettings {
  std::uint32_t count;
  DeviceId* ids;
  int scheduling;
  /// Virtual devices of one group share their chip.
  const char* group;
  bool uses_service;
};

struct Format {
  Type type;
  Order order;
  int flags;
};

struct StreamSettings {
  std::array<char, 128> name;
  Format format;
  std::uint32_t timeout_ms;
  std::uint32_t queue_size;
  int statistics;
  int element_statistics;
};

struct StreamInfo {
  std::array<char, 128> name;
  std::array<char, 257> network;
  int direction;
  Format format;
  /// Height, width and features; or for NMS, the classes and the most boxes of each.
  std::array<std::uint32_t, 4> shape;
  float zero_point;
  float scale;
  std::array<float, 2> limits;
};

/// Devices, HEFs, networks and streams are opaque pointers. A count passes in an array's room.
struct Api {
  SharedLibrary library;
  FOVEAL_IMPORT(library, hailo_get_library_version, Status(Version*));
  FOVEAL_IMPORT(library, hailo_get_status_message, const char*(Status));
  FOVEAL_IMPORT(library, hailo_scan_devices, Status(void* unused, DeviceId*, std::size_t* count));
  FOVEAL_IMPORT(library, hailo_init_vdevice_params, Status(DeviceSettings*));
  FOVEAL_IMPORT(library, hailo_create_vdevice, Status(DeviceSettings*, void** device));
  FOVEAL_IMPORT(library, hailo_release_vdevice, Status(void* device));
  FOVEAL_IMPORT(library, hailo_create_hef_file, Status(void** hef, const char* path));
  FOVEAL_IMPORT(library, hailo_release_hef, Status(void* hef));
  FOVEAL_IMPORT(library, hailo_configure_vdevice,
                Status(void* device, void* hef, void* settings, void** networks,
                       std::size_t* count));
  FOVEAL_IMPORT(library, hailo_make_input_vstream_params,
                Status(void* network, bool unused, Type, StreamSettings*, std::size_t* count));
  FOVEAL_IMPORT(library, hailo_make_output_vstream_params,
                Status(void* network, bool unused, Type, StreamSettings*, std::size_t* count));
  FOVEAL_IMPORT(library, hailo_create_input_vstreams,
                Status(void* network, const StreamSettings*, std::size_t, void** streams));
  FOVEAL_IMPORT(library, hailo_create_output_vstreams,
                Status(void* network, const StreamSettings*, std::size_t, void** streams));
  FOVEAL_IMPORT(library, hailo_release_input_vstreams, Status(void* const* streams, std::size_t));
  FOVEAL_IMPORT(library, hailo_release_output_vstreams, Status(void* const* streams, std::size_t));
  FOVEAL_IMPORT(library, hailo_get_input_vstream_info, Status(void* stream, StreamInfo*));
  FOVEAL_IMPORT(library, hailo_get_output_vstream_info, Status(void* stream, StreamInfo*));
  FOVEAL_IMPORT(library, hailo_vstream_set_nms_score_threshold, Status(void* stream, float));
  FOVEAL_IMPORT(library, hailo_vstream_set_nms_iou_threshold, Status(void* stream, float));
  FOVEAL_IMPORT(library, hailo_vstream_write_raw_buffer,
                Status(void* stream, const void*, std::size_t));
  FOVEAL_IMPORT(library, hailo_vstream_read_raw_buffer, Status(void* stream, void*, std::size_t));
};

}  // namespace foveal::hailo
