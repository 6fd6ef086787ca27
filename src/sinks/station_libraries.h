#pragma once

// Where the libraries of a station's sinks are found.

#include "core/shared_library.h"

namespace foveal {

inline LibrarySpec modbus_library() {
  return {.title = "libmodbus",
          .variable = "FOVEAL_MODBUS_LIBRARY",
          .files = {"libmodbus.so.5"},
          .remedy = "install the package libmodbus5"};
}

inline LibrarySpec mqtt_library() {
  return {.title = "libmosquitto",
          .variable = "FOVEAL_MOSQUITTO_LIBRARY",
          .files = {"libmosquitto.so.1"},
          .remedy = "install the package libmosquitto1"};
}

inline LibrarySpec sqlite_library() {
  return {.title = "SQLite",
          .variable = "FOVEAL_SQLITE_LIBRARY",
          .files = {"libsqlite3.so.0"},
          .remedy = "install the package libsqlite3-0"};
}

}  // namespace foveal
