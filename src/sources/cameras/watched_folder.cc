// A folder that a camera writes into. Each image that is closed there, or moved there, is a part.

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <thread>

#include "core/errors.h"
#include "core/fail.h"
#include "io/decode_file.h"
#include "io/files.h"
#include "sources/cameras/camera.h"
#include "sources/cameras/folder_events.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

bool is_on_another_machine(const fs::path& folder) {
  constexpr std::array<std::uint32_t, 4> kRemote{NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, 0xFF534D42,
                                                 0xFE534D42};
  struct statfs status{};
  return statfs(folder.c_str(), &status) == 0 &&
         std::ranges::count(kRemote, static_cast<std::uint32_t>(status.f_type)) > 0;
}

class WatchedFolder final : public Camera {
 public:
  WatchedFolder(const SourceSettings& source, const SourceOptions& options)
      : root_(source.target), most_bytes_(8e6 * options.reading.max_megapixels) {
    if (const std::optional error = connect(); error && error->code() == ErrorCode::bad_recipe) {
      throw Error(*error);
    }
  }

  std::optional<Shot> next() override {
    if (!events_) {
      std::this_thread::sleep_for(kTick);
      connect();
      return std::nullopt;
    }
    events_->read(events_->arrivals().empty() ? kTick : 0 * kTick);
    if (!events_->arrivals().empty()) {
      return take_first(*events_);
    }
    if (events_->has_lost_root()) {
      set_fault(fmt::format("{} has gone", root_.string()));
      absent_since_ = Clock::now();
      events_.reset();
    }
    return std::nullopt;
  }

  Shot take(const Trigger& /*trigger*/) override {
    fail(ErrorCode::bad_recipe, "a watched folder takes no trigger");
  }

 private:
  std::optional<Error> connect() {
    std::optional error = error_of([this] {
      if (is_on_another_machine(root_)) {
        fail(ErrorCode::bad_recipe,
             "{} is on another machine, which does not tell of new files; let the camera write to "
             "this one",
             root_.string());
      }
      events_ = std::make_unique<FolderEvents>(root_, absent_since_);
    });
    set_fault(error ? error->what() : "");
    return error;
  }

  [[nodiscard]] std::vector<std::uint8_t> read(const fs::path& file) const {
    if (std::error_code absent; fs::exists(file, absent) &&
                                (!fs::is_regular_file(file, absent) ||
                                 static_cast<double>(fs::file_size(file, absent)) > most_bytes_)) {
      fail(ErrorCode::bad_image, "{} is no plain file, or is too large", file.string());
    }
    return read_file(file, ErrorCode::bad_image);
  }

  /// It is read here, since the camera may use its name again. Nothing if it is still being
  /// written, or has been renamed meanwhile.
  std::optional<Shot> take_first(FolderEvents& events) const {
    std::deque<FolderEvents::Arrival>& arrivals = events.arrivals();
    const FolderEvents::Arrival first = arrivals.front();
    // The deadline counts from then, however late it is noticed.
    const Clock::time_point arrived = time_of_change(first.file);
    if (first.was_found) {
      std::this_thread::sleep_until(arrived + kTick / 5);
    }
    const auto bytes = std::make_shared<std::vector<std::uint8_t>>();
    const std::optional error = error_of([&] { *bytes = read(first.file); });
    events.read({});
    if (arrivals.empty() || arrivals.front().file != first.file ||
        arrivals.front().was_found != first.was_found) {
      return std::nullopt;
    }
    const std::string loss = arrivals.front().loss;
    arrivals.pop_front();
    Shot shot = loss.empty() ? Shot{{{.failure = error, .origin = {first.file}}}}
                             : lost_shot(first.file, loss);
    shot.options.arrived = arrived;
    shot.read = [bytes](const ReadPlan& reading) { return decode_for_model(*bytes, reading); };
    return shot;
  }

  const fs::path root_;
  const double most_bytes_;
  /// Null while the folder is absent. What is older than its absence is no part when it is back.
  std::unique_ptr<FolderEvents> events_;
  Clock::time_point absent_since_ = Clock::now();
};

}  // namespace

std::unique_ptr<Camera> open_watched_folder(const SourceSettings& source,
                                            const SourceOptions& options) {
  return std::make_unique<WatchedFolder>(source, options);
}

}  // namespace foveal
