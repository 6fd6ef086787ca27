#pragma once

#include <cerrno>
#include <new>

#include "core/memory_budget.h"
#include "foveal/io.h"
#include "io/joined_files.h"

namespace foveal {

/// Decodes a file of one image, and applies the options.
Frame decode_file(const StoredFile& file, const ReadOptions& options,
                  const ChooseReduction& choose);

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
