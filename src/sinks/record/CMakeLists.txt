foveal_check_sdk(sqlite sqlite3.h)
