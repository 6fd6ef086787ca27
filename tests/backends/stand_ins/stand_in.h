#pragma once

// What the stand-ins for NPU runtimes share. A call that breaks its maker's documented rules ends
// the process, and so does exiting with an object alive. The tests compute their
// networks again in NumPy.

#include <any>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

namespace stand_in {

/// Every network takes an image of this size. The width is no multiple of any alignment.
inline constexpr int kHeight = 6;
inline constexpr int kWidth = 20;
inline constexpr int kArea = kHeight * kWidth;

void expect(bool condition, std::string_view rule,
            std::source_location where = std::source_location::current());

/// $STAND_IN_<name>, by which a test describes the board and the model.
int setting(const std::string& name, int otherwise = 0);

/// The code that a test chose for this function to fail with once, as $STAND_IN_<function>, or 0.
/// With $STAND_IN_SKIP, that many calls succeed first.
int fault(const std::string& function);

/// For faults that come and go while a process runs, by files in the folder $STAND_IN_FAULTS: it
/// blocks while there is one named "stuck", and tells whether there is one named "dead".
bool is_dead();

/// A line on standard error, for a test to see how it was called.
void note(const std::string& line);

bool file_starts_with(const char* path, std::string_view mark);

/// Long enough for another thread to come in between; or $STAND_IN_BUSY_MS, and $STAND_IN_WAKING_MS
/// instead after 200 ms of rest.
void take_time();

/// State that all libraries of one runtime share.
std::any& process_state();
std::any& thread_state();

/// The objects that a runtime has handed out.
void* add_object(void* handle, std::any owner);
std::any find_object(const void* handle);
void remove_object(const void* handle);

template <class T>
T* create(T object = {}) {
  auto owner = std::make_shared<T>(std::move(object));
  return static_cast<T*>(add_object(owner.get(), owner));
}

template <class T>
bool is_alive(const void* handle) {
  return find_object(handle).type() == typeid(std::shared_ptr<T>);
}

template <class T>
T& get(const void* handle, std::source_location where = std::source_location::current()) {
  expect(is_alive<T>(handle), "the handle must be alive and of this kind", where);
  return *std::any_cast<std::shared_ptr<T>>(find_object(handle));
}

template <class T>
void destroy(const void* handle, std::source_location where = std::source_location::current()) {
  get<T>(handle, where);
  remove_object(handle);
}

/// Holds the one lock of all stand-ins.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

}  // namespace stand_in
