#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/error.h"

namespace foveal::test {

/// Whether `action` throws an Error with this code whose message holds each of `words`.
inline testing::AssertionResult fails(const std::function<void()>& action, ErrorCode code,
                                      const std::vector<std::string>& words) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.code() != code) {
      return testing::AssertionFailure() << "the code is " << name(error.code()) << ": " << message;
    }
    for (const std::string& word : words) {
      if (message.find(word) == std::string::npos) {
        return testing::AssertionFailure() << "no '" << word << "' in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// A folder that is removed with all that it holds.
class TempFolder {
 public:
  TempFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "foveal-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

/// Collects the warnings that are given while it lives.
struct Warnings {
  Warnings() {
    set_warning_handler([this](std::string_view message) { messages.emplace_back(message); });
  }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_warning_handler({}); }

  std::vector<std::string> messages;
};

/// The folder of real models and images. A test skips itself where that does not exist.
inline std::filesystem::path data_folder() {
  const char* chosen = std::getenv("FOVEAL_TEST_DATA");
  return chosen != nullptr ? chosen : FOVEAL_SOURCE_DIR "/../shared/data";
}

}  // namespace foveal::test

/// EXPECT_FAILS(statement, bad_image, "word", ...)
#define EXPECT_FAILS(statement, code, ...) \
  EXPECT_TRUE(foveal::test::fails([&] { statement; }, foveal::ErrorCode::code, {__VA_ARGS__}))
