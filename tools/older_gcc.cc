// What code from GCC 14 calls and Debian 11's GCC 10 libraries lack, made from what they have.
// tools/symbols.py sends each such call to the function here that has "foveal" before its name, so
// the system's stay the only libstdc++ and libgcc_s, and other code never meets these.
//
// It is C++17, in which the headers still declare the older overloads.

#include <dlfcn.h>
#include <pthread.h>

#include <charconv>
#include <cstdint>
#include <cstring>
#include <future>
#include <new>
#include <sstream>

#define STANDS_FOR(symbol) asm("foveal" symbol)

// The headers now have exception_ptr's copy and destructor inline, and the library still exports
// them. By name alone, a program's own copy would be found first, and that calls the functions
// here.
template <class Function>
static Function* from_libstdcxx(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libstdc++.so.6", RTLD_LAZY), name));
}

void add_reference(const void* self)
    STANDS_FOR("_ZNSt15__exception_ptr13exception_ptr9_M_addrefEv");
void add_reference(const void* self) {
  static const auto copy =
      from_libstdcxx<void(void*, const void*)>("_ZNSt15__exception_ptr13exception_ptrC1ERKS0_");
  void* never_destroyed = nullptr;
  copy(&never_destroyed, self);
}

void release(void* self) STANDS_FOR("_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv");
void release(void* self) {
  static const auto destroy =
      from_libstdcxx<void(void*)>("_ZNSt15__exception_ptr13exception_ptrD1Ev");
  destroy(self);
}

void throw_bad_length() STANDS_FOR("_ZSt28__throw_bad_array_new_lengthv");
void throw_bad_length() { throw std::bad_array_new_length(); }

// It only asks that std::cout be set up, which older_libstdcxx.cc does in this same library.
void require_streams() STANDS_FOR("_ZSt21ios_base_library_initv");
void require_streams() {}

void wait_for_signal(std::condition_variable* self, std::unique_lock<std::mutex>& lock)
    STANDS_FOR("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
void wait_for_signal(std::condition_variable* self, std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(self->native_handle(), lock.mutex()->native_handle());
}

std::string text_of(const std::stringbuf* self)
    STANDS_FOR("_ZNKRSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE3strEv");
std::string text_of(const std::stringbuf* self) { return self->str(); }

std::string take_text(std::stringbuf* self)
    STANDS_FOR("_ZNOSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEE3strEv");
std::string take_text(std::stringbuf* self) {
  std::string text = self->str();
  self->str({});
  return text;
}

void open_text(void* self, const std::string& text, std::ios::openmode mode) STANDS_FOR(
    "_ZNSt7__cxx1119basic_istringstreamIcSt11char_traitsIcESaIcEEC1EONS_12basic_stringIcS2_S3_"
    "EESt13_Ios_Openmode");
void open_text(void* self, const std::string& text, std::ios::openmode mode) {
  new (self) std::istringstream(text, mode);
}

float widen(__bf16 half) STANDS_FOR("__extendbfsf2");
float widen(__bf16 half) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, &half, sizeof bits);
  const std::uint32_t wide_bits = std::uint32_t{bits} << 16;
  float wide = 0;
  std::memcpy(&wide, &wide_bits, sizeof wide);
  return wide;
}

// The next two are GCC 14's own, which have no state and are linked in from its archive.

std::from_chars_result read_double(const char* first, const char* last, double& value,
                                   std::chars_format format)
    STANDS_FOR("_ZSt10from_charsPKcS0_RdSt12chars_format");
std::from_chars_result read_double(const char* first, const char* last, double& value,
                                   std::chars_format format) {
  return std::from_chars(first, last, value, format);
}

bool wait_until(std::__atomic_futex_unsigned_base* self, unsigned* word, unsigned value,
                bool has_limit, std::chrono::seconds seconds, std::chrono::nanoseconds rest)
    STANDS_FOR(
        "_ZNSt28__atomic_futex_unsigned_base26_M_futex_wait_until_"
        "steadyEPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE");
bool wait_until(std::__atomic_futex_unsigned_base* self, unsigned* word, unsigned value,
                bool has_limit, std::chrono::seconds seconds, std::chrono::nanoseconds rest) {
  return self->_M_futex_wait_until_steady(word, value, has_limit, seconds, rest);
}
