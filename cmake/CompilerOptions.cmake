set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
# Modules, runtimes and bundled libraries, under the build folder and under the install prefix.
set(FOVEAL_PRIVATE_DIR lib/foveal)

# A project that includes this one and names no build type would get unoptimised kernels.
add_compile_options("$<$<CONFIG:>:-O3;-DNDEBUG>")

# Pillow, OpenCV and PyTorch round after each multiplication, so a fused multiply-add that the
# compiler chose by itself would change pixels.
add_compile_options(-ffp-contract=off)

add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wimplicit-fallthrough
                    -Wno-missing-field-initializers)
if(FOVEAL_WERROR)
  add_compile_options(-Werror)
endif()

if(FOVEAL_SANITIZE)
  add_compile_options(-fsanitize=${FOVEAL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  # SSE4 takes the paths of SSE2, so it would add a third to the build and check nothing more.
  add_compile_definitions(_GLIBCXX_ASSERTIONS HWY_BROKEN_TARGETS=HWY_SSE4)
  add_link_options(-fsanitize=${FOVEAL_SANITIZE})
endif()
