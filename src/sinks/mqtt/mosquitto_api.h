#pragma once

// What Foveal uses of libmosquitto 2, which it loads on demand.

#include "core/call_table.h"

namespace foveal::mqtt {

inline constexpr int kSystemError = 14;
inline constexpr int kNoDelay = 11;
inline constexpr int kUseSystemAuthorities = 13;
inline constexpr int kErrorLevel = 8;

using Text = const char*;

// clang-format off
#define FOVEAL_FOR_EACH_MOSQUITTO_CALL(X)                                   \
  X(mosquitto_lib_init, int())                                              \
  X(mosquitto_new, void*(Text, bool, void*))                                \
  X(mosquitto_destroy, void(void*))                                         \
  X(mosquitto_int_option, int(void*, int, int))                             \
  X(mosquitto_username_pw_set, int(void*, Text, Text))                      \
  X(mosquitto_tls_set, int(void*, Text, Text, Text, Text, void*))           \
  X(mosquitto_will_set, int(void*, Text, int, const void*, int, bool))      \
  X(mosquitto_connect_callback_set, void(void*, void*))                     \
  X(mosquitto_publish_callback_set, void(void*, void*))                     \
  X(mosquitto_log_callback_set, void(void*, void*))                         \
  X(mosquitto_connect, int(void*, Text, int, int))                          \
  X(mosquitto_disconnect, int(void*))                                       \
  X(mosquitto_publish, int(void*, int*, Text, int, const void*, int, bool)) \
  X(mosquitto_socket, int(void*))                                           \
  X(mosquitto_want_write, bool(void*))                                      \
  X(mosquitto_loop, int(void*, int, int))                                   \
  X(mosquitto_strerror, Text(int))                                          \
  X(mosquitto_connack_string, Text(int))
// clang-format on

struct Api {
  FOVEAL_FOR_EACH_MOSQUITTO_CALL(FOVEAL_DECLARE_CALL)
};

}  // namespace foveal::mqtt
