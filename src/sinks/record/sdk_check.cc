// Compiled only with FOVEAL_CHECK_SQLITE_SDK: sqlite_api.h must agree with the library's header.

#if __has_include(<sqlite3.h>)

#include "core/sdk_check.h"

#include <sqlite3.h>

#include "sinks/record/sqlite_api.h"

namespace foveal::sqlite {

FOVEAL_FOR_EACH_SQLITE_CALL(FOVEAL_CHECK_CALL)

CHECK_VALUE(kOk, SQLITE_OK);
CHECK_VALUE(kRow, SQLITE_ROW);
CHECK_VALUE(kDone, SQLITE_DONE);
CHECK_VALUE(kOpenToRead, SQLITE_OPEN_READONLY);
CHECK_VALUE(kOpenOrCreate, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);

}  // namespace foveal::sqlite

#endif
