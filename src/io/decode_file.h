#pragma once

#include <cerrno>
#include <new>

#include "core/memory_budget.h"
#include "foveal/io.h"
#include "io/joined_files.h"

namespace foveal {

/// As read_frame and decode_frame, but the frame may be an excerpt, which only the model can use.
Frame read_for_model(const std::filesystem::path& path, const ReadPlan& reading);
Frame decode_for_model(Bytes file, const ReadPlan& reading);
/// The same for a file that is known to hold one image.
Frame decode_file(const StoredFile& file, const ReadPlan& reading);

/// What `decode` gives, or `busy` if memory runs out, which the codecs' libraries report as damage.
template <class Decode>
auto unless_out_of_memory(const Decode& decode) {
  errno = 0;
  try {
    return decode();
  } catch (const std::bad_alloc&) {
    throw out_of_memory();
  } catch (const Error& error) {
    throw error.code() == ErrorCode::bad_image && errno == ENOMEM ? out_of_memory() : error;
  }
}

/// Applies the options to an image that has been decoded.
Image apply_options(const Decoded& decoded, const ReadOptions& options);

}  // namespace foveal
