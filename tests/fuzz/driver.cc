// Runs the target that $FOVEAL_FUZZ_TARGET names: under libFuzzer, or in the ordinary build on the
// files that it is given.

#include <cstdio>
#include <cstdlib>

#include "fuzz/targets.h"
#include "io/files.h"

namespace {

bool accepts(foveal::Bytes input) {
  static const char* const target = std::getenv("FOVEAL_FUZZ_TARGET");
  foveal::set_warning_handler([](std::string_view) {});
  return foveal::fuzz::run_target(target != nullptr ? target : "", input);
}

}  // namespace

#ifdef FOVEAL_LIBFUZZER

#include <sanitizer/asan_interface.h>
#include <unistd.h>

extern "C" ssize_t __real_read(int descriptor, void* buffer, std::size_t size);

/// A file is read into a larger buffer, whose rest would hide a read past the file's end.
extern "C" ssize_t __wrap_read(int descriptor, void* buffer, std::size_t size) {
  const ssize_t count = __real_read(descriptor, buffer, size);
  if (count == 0) {
    ASAN_POISON_MEMORY_REGION(buffer, size);
  }
  return count;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  accepts({data, size});
  return 0;
}

#else

int main(int argc, char** argv) {
  for (const char* path : std::span(argv + 1, argc - 1)) {
    std::puts(accepts(foveal::read_file(path, foveal::ErrorCode::bad_file)) ? "read" : "refused");
  }
}

#endif
