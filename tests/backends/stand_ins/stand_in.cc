#include "stand_in.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace stand_in {
namespace {

struct Objects : std::map<const void*, std::any> {
  ~Objects() { expect(empty(), "every object must be released"); }
};

std::recursive_mutex mutex;
Objects objects;

}  // namespace

void expect(bool condition, std::string_view rule, std::source_location where) {
  if (!condition) {
    note("violation in " + std::string(where.function_name()) + ": " + std::string(rule));
    std::abort();
  }
}

int setting(const std::string& name, int otherwise) {
  const char* value = std::getenv(("STAND_IN_" + name).c_str());
  return value != nullptr ? std::stoi(value) : otherwise;
}

int fault(const std::string& function) {
  static int calls = 0;
  const auto held = lock();
  const int code = setting(function);
  return code != 0 && calls++ == setting("SKIP") ? code : 0;
}

bool is_dead() {
  const auto has = [folder = std::getenv("STAND_IN_FAULTS")](const char* name) {
    return folder != nullptr && access((std::string(folder) + '/' + name).c_str(), F_OK) == 0;
  };
  if (has("stuck")) {
    note("stuck");
  }
  while (has("stuck")) {
    usleep(2000);
  }
  return has("dead");
}

void note(const std::string& line) { std::fprintf(stderr, "stand-in: %s\n", line.c_str()); }

bool file_starts_with(const char* path, std::string_view mark) {
  std::string head(mark.size(), '\0');
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) {
    return false;
  }
  head.resize(std::fread(head.data(), 1, head.size(), file));
  std::fclose(file);
  return head == mark;
}

void take_time() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point last_busy;
  const bool rested = Clock::now() - last_busy > std::chrono::milliseconds(200);
  usleep(std::max(1000 * setting(rested ? "WAKING_MS" : "BUSY_MS"), 300));
  last_busy = Clock::now();
}

std::any& process_state() {
  static std::any state;
  return state;
}

std::any& thread_state() {
  thread_local std::any state;
  return state;
}

void* add_object(void* handle, std::any owner) {
  const auto held = lock();
  objects[handle] = std::move(owner);
  return handle;
}

std::any find_object(const void* handle) {
  const auto held = lock();
  const auto found = objects.find(handle);
  return found == objects.end() ? std::any() : found->second;
}

void remove_object(const void* handle) {
  const auto held = lock();
  objects.erase(handle);
}

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex); }

}  // namespace stand_in
