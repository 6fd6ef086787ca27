#pragma once

// What Foveal uses of libmodbus 3.1, which it loads on demand.

#include <array>
#include <cstdint>

#include "core/call_table.h"

namespace foveal::modbus {

inline constexpr int kLongestMessage = 260;
inline constexpr int kMostRead = 125;

inline constexpr int kReadHolding = 3;
inline constexpr int kReadInputs = 4;
inline constexpr int kWriteOne = 6;
inline constexpr int kWriteSeveral = 16;

enum class Refusal : unsigned { none, function, address, value };

struct Mapping {
  std::array<int, 4> bit_ranges;
  int input_count;
  int first_input;
  int holding_count;
  int first_holding;
  std::array<std::uint8_t*, 2> bits;
  std::uint16_t* inputs;
  std::uint16_t* holding;
};

// clang-format off
#define FOVEAL_FOR_EACH_MODBUS_CALL(X)                                \
  X(modbus_new_tcp_pi, void*(const char*, const char*))               \
  X(modbus_free, void(void*))                                         \
  X(modbus_tcp_pi_listen, int(void*, int))                            \
  X(modbus_set_socket, int(void*, int))                               \
  X(modbus_receive, int(void*, std::uint8_t*))                        \
  X(modbus_reply, int(void*, const std::uint8_t*, int, Mapping*))     \
  X(modbus_reply_exception, int(void*, const std::uint8_t*, Refusal))
// clang-format on

struct Api {
  FOVEAL_FOR_EACH_MODBUS_CALL(FOVEAL_DECLARE_CALL)
};

}  // namespace foveal::modbus
