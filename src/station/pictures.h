#pragma once

// Pictures for the page. They are made when a browser asks, with the CPU time that the line leaves.

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "foveal/io.h"
#include "foveal/request.h"

namespace foveal::station {

/// Runs `work` on a thread of the lowest priority, and waits for it.
void in_spare_time(const std::function<void()>& work);

/// An image file as a JPEG of at most this width and height.
std::string jpeg_of_file(const std::filesystem::path& file, int longest_side);

/// A frame that was run.
struct Sight {
  Frame frame;
  Result result;
  std::string part;
  /// Counts the camera's sights from 1.
  std::uint64_t number = 0;
};

/// A camera's latest frame. Any thread may call it, and `show` never waits for a browser.
class Preview {
 public:
  void show(Sight sight);

  /// The latest one's number and its part's id.
  [[nodiscard]] std::pair<std::uint64_t, std::string> latest() const;
  /// With its result drawn on it, and the same for all who ask. Empty before the first frame.
  std::string jpeg();

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Sight> sight_;

  std::mutex drawing_mutex_;
  std::uint64_t drawn_ = 0;
  std::string jpeg_;
};

}  // namespace foveal::station
