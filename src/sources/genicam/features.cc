#include "sources/genicam/features.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/fail.h"
#include "sources/genicam/aravis.h"

namespace foveal::aravis {
namespace {

void* node_of(void* camera, const std::string& name) {
  return api().arv_device_get_feature(api().arv_camera_get_device(camera), name.c_str());
}

[[noreturn]] void refuse_unknown(void* camera, const Entry& feature) {
  constexpr std::string_view kBefore = " Name=\"";
  std::size_t size = 0;
  const char* text = api().arv_device_get_genicam_xml(api().arv_camera_get_device(camera), &size);
  const std::string_view xml(text, size);
  std::vector<std::string_view> names;
  for (std::size_t at = 0; (at = xml.find(kBefore, at)) != std::string_view::npos;) {
    at += kBefore.size();
    names.push_back(xml.substr(at, xml.find('"', at) - at));
    // See `name_on`.
    if (names.back().ends_with("Abs")) {
      names.push_back(names.back().substr(0, names.back().size() - 3));
    }
  }
  const std::string_view near = nearest(last_word(feature.key), names);
  feature.reject("is not a feature of this camera; " +
                 (near.empty() ? "`arv-tool-0.8 features` lists them"
                               : fmt::format("did you mean {}?", near)));
}

/// Older cameras have ExposureTimeAbs for ExposureTime, and so on, in the same units.
std::string name_on(void* camera, const Entry& feature) {
  for (const char* ending : {"", "Abs"}) {
    if (std::string name = fmt::format("{}{}", last_word(feature.key), ending);
        node_of(camera, name) != nullptr) {
      return name;
    }
  }
  refuse_unknown(camera, feature);
}

void require_choice(void* camera, const std::string& name, const Entry& feature) {
  unsigned count = 0;
  const std::unique_ptr<Text, void (*)(void*)> found(
      call(&Api::arv_camera_dup_available_enumerations_as_strings, camera, name.c_str(), &count),
      api().g_free);
  const std::vector<std::string_view> choices(found.get(), found.get() + count);
  const auto* text = std::get_if<std::string>(&feature.items.front());
  if (text == nullptr || std::ranges::count(choices, *text) == 0) {
    fail(ErrorCode::bad_recipe, "it takes {}", alternatives(choices));
  }
}

template <class T>
const T& value_of(const Entry& feature, std::string_view kind) {
  const auto* value = std::get_if<T>(&feature.items.front());
  if (value == nullptr) {
    fail(ErrorCode::bad_recipe, "it takes {}", kind);
  }
  return *value;
}

void set_whole(void* camera, const char* name, double value) {
  constexpr double kLargestExact = 0x1p53;
  if (value != std::round(value) || std::abs(value) > kLargestExact) {
    fail(ErrorCode::bad_recipe, "it takes a whole number");
  }
  call(&Api::arv_camera_set_integer, camera, name, static_cast<std::int64_t>(value));
}

void set_feature(void* camera, const Entry& feature) {
  const std::string name = name_on(camera, feature);
  const auto is = [node = node_of(camera, name)](Type (*type)()) {
    return api().g_type_check_instance_is_a(node, type()) != 0;
  };
  const std::optional error = error_of([&] {
    // A choice is also a text and a whole number.
    if (is(api().arv_gc_enumeration_get_type)) {
      require_choice(camera, name, feature);
    }
    if (is(api().arv_gc_string_get_type)) {
      call(&Api::arv_camera_set_string, camera, name.c_str(),
           value_of<std::string>(feature, "text").c_str());
    } else if (is(api().arv_gc_boolean_get_type)) {
      call(&Api::arv_camera_set_boolean, camera, name.c_str(),
           value_of<bool>(feature, "true or false") ? 1 : 0);
    } else if (is(api().arv_gc_float_get_type)) {
      call(&Api::arv_camera_set_float, camera, name.c_str(), value_of<double>(feature, "a number"));
    } else if (is(api().arv_gc_integer_get_type)) {
      set_whole(camera, name.c_str(), value_of<double>(feature, "a whole number"));
    } else {
      fail(ErrorCode::bad_recipe, "it takes no value");
    }
  });
  if (error) {
    fail(error->code(), "{}: {} cannot be {}: {}", feature.origin, name, feature.text,
         error->what());
  }
}

/// A table has no order, so those go first that decide what the others mean or may be.
int turn_of(const Entry& feature) {
  constexpr std::array kEndings{"Selector", "Auto",       "Mode",    "Enable",
                                "Format",   "Horizontal", "Vertical"};
  return static_cast<int>(
      std::ranges::find_if(kEndings,
                           [&](const char* ending) { return feature.key.ends_with(ending); }) -
      kEndings.begin());
}

std::string trigger_input(void* camera, const SourceSettings& source) {
  if (source.takes_triggers()) {
    return "Software";
  }
  for (const Entry& feature : source.features) {
    if (last_word(feature.key) == "TriggerSource") {
      return values::read_or_reject(values::Text(), feature);
    }
  }
  const char* present = call(&Api::arv_camera_get_string, camera, "TriggerSource");
  if (present == nullptr || !std::string_view(present).starts_with("Line")) {
    fail(ErrorCode::bad_recipe,
         "source.{} does not say where its trigger is wired; set features.TriggerSource, such as "
         "\"Line1\"",
         source.name);
  }
  return present;
}

void set_trigger(void* camera, const SourceSettings& source) {
  for (const Entry& feature : source.features) {
    const std::string_view name = last_word(feature.key);
    if (name == "TriggerMode" || name == "AcquisitionMode" || name == "TriggerSelector" ||
        (name == "TriggerSource" && source.trigger != TriggerMode::hardware)) {
      feature.reject("follows from source.trigger; leave it out");
    }
  }
  call(&Api::arv_camera_set_acquisition_mode, camera, kContinuousAcquisition);
  if (source.trigger != TriggerMode::none) {
    const std::string input = trigger_input(camera, source);
    call(&Api::arv_camera_set_trigger, camera, input.c_str());
    // That does nothing for a camera with no TriggerSelector.
    call(&Api::arv_camera_set_string, camera, "TriggerSource", input.c_str());
    call(&Api::arv_camera_set_string, camera, "TriggerMode", "On");
  } else if (node_of(camera, "TriggerMode") != nullptr) {
    call(&Api::arv_camera_clear_triggers, camera);
  }
}

}  // namespace

void configure(void* camera, const SourceSettings& source) {
  api().arv_camera_set_range_check_policy(camera, kRangeCheckEnabled);
  api().arv_camera_set_access_check_policy(camera, kAccessCheckEnabled);
  set_trigger(camera, source);
  Entries features = source.features;
  std::ranges::stable_sort(features, {}, turn_of);
  // One may be out of range until another is set, as an offset is until the width.
  std::erase_if(features, [&](const Entry& feature) {
    return !error_of([&] { set_feature(camera, feature); });
  });
  for (const Entry& feature : features) {
    set_feature(camera, feature);
  }
}

}  // namespace foveal::aravis
