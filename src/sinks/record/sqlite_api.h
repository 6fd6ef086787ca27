#pragma once

// What Foveal uses of SQLite 3, which it loads on demand.

#include "core/call_table.h"

namespace foveal::sqlite {

inline constexpr int kOk = 0;
inline constexpr int kRow = 100;
inline constexpr int kDone = 101;
inline constexpr int kOpenToRead = 1;
inline constexpr int kOpenOrCreate = 6;

// clang-format off
#define FOVEAL_FOR_EACH_SQLITE_CALL(X)                                      \
  X(sqlite3_open_v2, int(const char*, void**, int, const char*))            \
  X(sqlite3_close, int(void*))                                              \
  X(sqlite3_busy_timeout, int(void*, int))                                  \
  X(sqlite3_errmsg, const char*(void*))                                     \
  X(sqlite3_prepare_v2, int(void*, const char*, int, void**, const char**)) \
  X(sqlite3_bind_text, int(void*, int, const char*, int, void*))            \
  X(sqlite3_step, int(void*))                                               \
  X(sqlite3_column_count, int(void*))                                       \
  X(sqlite3_column_text, const unsigned char*(void*, int))                  \
  X(sqlite3_finalize, int(void*))
// clang-format on

struct Api {
  FOVEAL_FOR_EACH_SQLITE_CALL(FOVEAL_DECLARE_CALL)
};

}  // namespace foveal::sqlite
