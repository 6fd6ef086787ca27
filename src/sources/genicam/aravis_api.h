#pragma once

// What Foveal uses of Aravis 0.8 and of the GLib beneath it, which it loads on demand.

#include <cstddef>
#include <cstdint>

#include "core/call_table.h"

namespace foveal::aravis {

struct Failure {
  std::uint32_t domain;
  int code;
  char* message;
};

using Type = std::size_t;
using Text = const char*;

inline constexpr int kBufferSuccess = 0;
inline constexpr int kContinuousAcquisition = 0;
inline constexpr int kRangeCheckEnabled = 1;
inline constexpr int kAccessCheckEnabled = 1;
inline constexpr int kNoPacketSocket = 1;
inline constexpr int kFixedSocketBuffer = 0;

// clang-format off
#define FOVEAL_FOR_EACH_ARAVIS_CALL(X)                                                             \
  X(arv_camera_new, void*(Text, Failure**))                                                        \
  X(arv_camera_get_device, void*(void*))                                                           \
  X(arv_camera_is_gv_device, int(void*))                                                           \
  X(arv_camera_set_range_check_policy, void(void*, int))                                           \
  X(arv_camera_set_access_check_policy, void(void*, int))                                          \
  X(arv_camera_gv_set_stream_options, void(void*, int))                                            \
  X(arv_camera_set_acquisition_mode, void(void*, int, Failure**))                                  \
  X(arv_camera_set_trigger, void(void*, Text, Failure**))                                          \
  X(arv_camera_clear_triggers, void(void*, Failure**))                                             \
  X(arv_camera_software_trigger, void(void*, Failure**))                                           \
  X(arv_camera_start_acquisition, void(void*, Failure**))                                          \
  X(arv_camera_stop_acquisition, void(void*, Failure**))                                           \
  X(arv_camera_get_payload, unsigned(void*, Failure**))                                            \
  X(arv_camera_get_pixel_format, std::uint32_t(void*, Failure**))                                  \
  X(arv_camera_get_string, Text(void*, Text, Failure**))                                           \
  X(arv_camera_get_integer, std::int64_t(void*, Text, Failure**))                                  \
  X(arv_camera_set_string, void(void*, Text, Text, Failure**))                                     \
  X(arv_camera_set_integer, void(void*, Text, std::int64_t, Failure**))                            \
  X(arv_camera_set_float, void(void*, Text, double, Failure**))                                    \
  X(arv_camera_set_boolean, void(void*, Text, int, Failure**))                                     \
  X(arv_camera_dup_available_enumerations_as_strings, Text*(void*, Text, unsigned*, Failure**))    \
  X(arv_camera_create_stream, void*(void*, void*, void*, Failure**))                               \
  X(arv_device_get_feature, void*(void*, Text))                                                    \
  X(arv_device_get_genicam_xml, Text(void*, std::size_t*))                                         \
  X(arv_gc_error_quark, std::uint32_t())                                                           \
  X(arv_gc_boolean_get_type, Type())                                                               \
  X(arv_gc_enumeration_get_type, Type())                                                           \
  X(arv_gc_float_get_type, Type())                                                                 \
  X(arv_gc_integer_get_type, Type())                                                               \
  X(arv_gc_string_get_type, Type())                                                                \
  X(arv_stream_push_buffer, void(void*, void*))                                                    \
  X(arv_stream_timeout_pop_buffer, void*(void*, std::uint64_t))                                    \
  X(arv_buffer_new_allocate, void*(std::size_t))                                                   \
  X(arv_buffer_get_status, int(void*))                                                             \
  X(arv_buffer_get_frame_id, std::uint64_t(void*))                                                 \
  X(arv_buffer_get_system_timestamp, std::uint64_t(void*))                                         \
  X(arv_buffer_get_image_data, const void*(void*, std::size_t*))                                   \
  X(arv_buffer_get_image_pixel_format, std::uint32_t(void*))                                       \
  X(arv_buffer_get_image_width, int(void*))                                                        \
  X(arv_buffer_get_image_height, int(void*))                                                       \
  X(arv_buffer_get_image_padding, void(void*, int*, int*))                                         \
  X(g_type_check_instance_is_a, int(void*, Type))                                                  \
  X(g_signal_connect_data, unsigned long(void*, Text, void*, void*, void*, int))                   \
  X(g_object_set, void(void*, Text, ...))                                                          \
  X(g_object_unref, void(void*))                                                                   \
  X(g_error_free, void(Failure*))                                                                  \
  X(g_free, void(void*))
// clang-format on

struct Api {
  FOVEAL_FOR_EACH_ARAVIS_CALL(FOVEAL_DECLARE_CALL)
};

}  // namespace foveal::aravis
