#pragma once

// The functions of a library that is loaded on demand, from one list. A list is a macro that calls
// its argument with each function's name and type.

#include <type_traits>

/// A member of the struct `Api`.
#define FOVEAL_DECLARE_CALL(name, ...) std::add_pointer_t<__VA_ARGS__> name;

/// Its initialiser, from the SharedLibrary `library`.
#define FOVEAL_LOAD_CALL(name, ...) library.function<__VA_ARGS__>(#name),

/// Its comparison with the maker's header, in an sdk_check.cc.
#define FOVEAL_CHECK_CALL(name, ...) CHECK_FUNCTION(name);
