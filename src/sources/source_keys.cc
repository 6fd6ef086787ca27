#include "sources/source_keys.h"

#include <algorithm>
#include <cctype>

#include "core/errors.h"
#include "core/fail.h"
#include "io/video/medium.h"
#include "recipe/named.h"

namespace foveal {
namespace {

using SourceKind = SourceSettings::Kind;

constexpr std::string_view kWatchScheme = "watch://";
constexpr std::size_t kLongestSourceName = 64;

const values::Choice<TriggerMode>& trigger_modes() {
  static const values::Choice<TriggerMode> modes{{"none", TriggerMode::none},
                                                 {"hardware", TriggerMode::hardware},
                                                 {"modbus", TriggerMode::modbus},
                                                 {"http", TriggerMode::http}};
  return modes;
}

bool is_plain_path(const Entry& /*entry*/, std::string_view address) {
  return address.find("://") == std::string_view::npos &&
         !Address(std::string(address)).has_secret();
}

bool assign_address(const Entry& entry, SourceSettings& source) {
  const std::string text = values::Text::read(entry).value_or("");
  if (text.starts_with(kWatchScheme)) {
    source.kind = SourceKind::watched_folder;
    source.target = entry.folder / text.substr(kWatchScheme.size());
    source.address = Address(text);
    return text != kWatchScheme;
  }
  for (const std::string_view scheme : {"gige://", "usb3://"}) {
    if (text.starts_with(scheme)) {
      source.kind = SourceKind::genicam;
      source.address = Address(text);
      source.target = text.substr(scheme.size());
      return !source.target.empty() && !source.address.has_secret();
    }
  }
  source.address = Address(is_plain_path(entry, text) ? (entry.folder / text).string() : text);
  if (const std::optional error = error_of([&] {
        source.kind = video::is_live(video::medium_of(source.address)) ? SourceKind::stream
                                                                       : SourceKind::replay;
      })) {
    entry.reject(fmt::format("is wrong, and is not gige, usb3 or watch either: {}", error->what()));
  }
  return !text.empty();
}

bool assign_feature(const Entry& entry, SourceSettings& source) {
  std::erase_if(source.features, [&](const Entry& earlier) { return earlier.key == entry.key; });
  source.features.push_back(entry);
  return !entry.is_list && entry.items.size() == 1;
}

void require_fitting_keys(const Stated<SourceSettings>& source) {
  const bool is_folder = source.kind == SourceKind::watched_folder;
  if (source.takes_triggers() && is_folder) {
    source.entry_of(source.trigger)
        ->reject(
            "must be none or hardware for a watched folder, where a late file would be taken "
            "for the next part's");
  }
  if (source.trigger == TriggerMode::hardware && !is_folder && source.kind != SourceKind::genicam) {
    source.entry_of(source.trigger)
        ->reject("can be hardware only for a GenICam camera or a watched folder");
  }
  const bool may_lag = source.kind == SourceKind::stream && source.takes_triggers();
  const Entry* delay = source.entry_of(source.delay_ms);
  if (delay != nullptr && !may_lag) {
    delay->reject("is for an RTSP or V4L2 camera with a trigger");
  }
  if (delay == nullptr && may_lag) {
    fail(ErrorCode::bad_recipe,
         "source.{} needs delay_ms: a stream lags behind the scene, so the frame after a trigger "
         "may show the part before. Measure that lag, and set the key above it",
         source.name);
  }
  for (const Entry& feature : source.features) {
    if (is_folder || !source.is_live()) {
      feature.reject("is for a camera, and not for files");
    }
    if (feature.key == "source.features") {
      feature.reject("must be a table, such as { ExposureTime = 800 }");
    }
  }
}

}  // namespace

std::string_view name(TriggerMode mode) { return trigger_modes().word_for(mode); }

const Table<SourceSettings>& source_table() {
  using namespace values;
  using S = SourceSettings;
  using T = Table<S>;
  static const T table({
      T::key<&S::name>("source.name", Text(),
                       "A camera's name in results, and in keys such as source.NAME.address."),
      T::custom<&S::address>(
          "source.address", "an address or a path",
          "gige://ID, usb3://ID, rtsp://, /dev/videoN, watch://FOLDER, or files to replay.",
          assign_address)
          .with(&KeyInfo::is_path, is_plain_path)
          .with(&KeyInfo::scheme, kWatchScheme),
      T::key<&S::trigger>("source.trigger", trigger_modes(),
                          "What makes it take a frame. Default: none, so each frame is run."),
      T::custom<&S::features>("source.features", "a number, text, true or false",
                              "A table of GenICam features, or of FFmpeg's options for a stream.",
                              assign_feature)
          .with(&KeyInfo::nesting, KeyInfo::Nesting::values),
      T::key<&S::delay_ms>("source.delay_ms", kMilliseconds,
                           "How far a stream lags, which a triggered one must state. Frames this "
                           "soon after a trigger are not its own."),
      T::key<&S::baseline>("source.baseline", Path(),
                           "From `foveal check --baseline`. Most alarms need it."),
      T::key<&S::reject_on_alarm>(
          "source.reject_on_alarm", Flag(),
          "No part is OK while it is dark, blurred or frozen. Default: true."),
  });
  return table;
}

std::vector<SourceSettings> read_sources(const Entries& entries) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  std::vector<SourceSettings> sources;
  for (const std::string& name : names_in(entries, "source")) {
    if (name.size() > kLongestSourceName || !std::ranges::all_of(name, is_plain)) {
      fail(ErrorCode::bad_recipe,
           "a source's name goes into addresses and topics, so it has up to {} ASCII letters, "
           "digits, - and _; not '{}'",
           kLongestSourceName, name);
    }
    const Stated<SourceSettings> source =
        source_table().read(entries_named(entries, "source", name), {.name = name});
    if (!source.states_any(source.address)) {
      fail(ErrorCode::bad_recipe, "source.{} has no address", name);
    }
    require_fitting_keys(source);
    sources.push_back(source);
  }
  return sources;
}

}  // namespace foveal
