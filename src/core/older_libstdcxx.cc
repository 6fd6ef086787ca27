// The three functions that code from GCC 13 and 14 calls and GCC 12's libstdc++ lacks. With them
// here, a package runs on whichever libstdc++ its process has loaded, from Debian 12's or Ubuntu
// 22.04's on. `./dev package` fails if another such function turns up.

#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 13 && !defined(__clang__)

template void std::string::_M_replace_cold(char*, std::size_t, const char*, std::size_t,
                                           std::size_t);
template void std::wstring::_M_replace_cold(wchar_t*, std::size_t, const wchar_t*, std::size_t,
                                            std::size_t);

// <iostream> refers to this, to require a library that sets up std::cout by itself.
extern "C" [[gnu::weak]] void _ZSt21ios_base_library_initv() {}
static const std::ios_base::Init streams;

extern "C" [[gnu::weak, noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) {
    abi::__cxa_begin_catch(exception);
  }
  std::terminate();
}

#endif
