// Has what tells a LiteRT before 2.1.6: the API, but no LiteRtCreateModelFromFd.

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int LiteRtCreateEnvironment() { return 1; }
