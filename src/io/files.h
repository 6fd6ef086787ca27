#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "foveal/error.h"

namespace foveal {

/// A path as messages show it.
std::string input_name(const std::filesystem::path& path);

/// A `bad_image` error with `place` before its message, unless that starts with the input's `name`.
Error placed(const Error& error, std::string_view name, std::string_view place);

/// A file, or standard input for "-". A failure has `code`, and names the path and the cause.
class InputFile {
 public:
  InputFile(const std::filesystem::path& path, ErrorCode code);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// As messages show it.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Fills `buffer` unless the file ends first, and returns the count of bytes.
  std::size_t read(std::span<std::uint8_t> buffer);
  /// As `read`, but waits for only one byte.
  std::size_t read_some(std::span<std::uint8_t> buffer);
  /// Whether it has a size, unlike a pipe.
  [[nodiscard]] bool is_regular() const;

  /// The whole file, given the `head` that has been read. It is valid while this object lives.
  /// A very large file is mapped, so that looking at its header costs no memory.
  std::span<const std::uint8_t> whole(std::span<const std::uint8_t> head = {});

 private:
  std::string name_;
  ErrorCode code_;
  int descriptor_;
  std::shared_ptr<void> contents_;
};

/// A new folder under $TMPDIR, which goes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A file's bytes; "-" is standard input. A failure has `code`, and names the path and the cause.
std::vector<std::uint8_t> read_file(const std::filesystem::path& path, ErrorCode code);

/// A UTF-8 file with "\n" line ends and no byte order mark. Another encoding fails with `code`.
std::string read_text(const std::filesystem::path& path, ErrorCode code);

/// For before long work: throws unless `path` has this extension, such as ".html", and its folder
/// can be written or made.
void require_output(const std::filesystem::path& path, std::string_view extension);

/// Throws `bad_argument` if `output` is one of `inputs`, by whatever name or link. An input may be
/// empty or missing.
void refuse_to_overwrite(const std::filesystem::path& output,
                         const std::vector<std::filesystem::path>& inputs);

/// Of a new file. One that is replaced keeps its own.
enum class Readers { usual, owner };

/// Writes the whole file or leaves `path` as it was. Makes missing folders and follows links.
/// A device, a pipe or /dev/stdout cannot be replaced, and is written to directly.
void write_file(const std::filesystem::path& path, std::span<const std::uint8_t> bytes,
                Readers readers = Readers::usual);

}  // namespace foveal
