# libfoveal, which exports the API of include/foveal/ and nothing else, and how it is installed.
add_library(foveal SHARED)
foreach(layer IN ITEMS core ops io graph recipe backends bank results tasks pipeline line engine
                       sinks api)
  target_sources(foveal PRIVATE $<TARGET_OBJECTS:foveal_${layer}>)
endforeach()
target_link_libraries(foveal PRIVATE $<BUILD_INTERFACE:foveal_api>)
target_include_directories(foveal
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(foveal INTERFACE cxx_std_20)
# A linker with a sysroot does not follow the library's own path to what it needs. The folder is
# spelt out, since a project that includes this one cannot see the target fmt::fmt.
target_link_options(foveal INTERFACE $<BUILD_INTERFACE:-Wl,-rpath-link=${fmt_DIR}/../..>)
set_target_properties(foveal PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Functions, const methods and type information in the namespace foveal.
foveal_export_only(foveal _ZN6foveal* _ZNK6foveal* _ZT?N6foveal*)
add_library(foveal::foveal ALIAS foveal)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(fovealConfigVersion.cmake COMPATIBILITY SameMinorVersion)
file(CONFIGURE OUTPUT foveal.pc @ONLY CONTENT [[
prefix=${pcfiledir}/../..
libdir=${prefix}/lib
includedir=${prefix}/include

Name: foveal
Description: Runs vision models with the preprocessing that they were trained with (C++20)
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -Wl,-rpath,${libdir} -lfoveal
]])

install(TARGETS foveal EXPORT foveal LIBRARY DESTINATION lib COMPONENT library)
install(DIRECTORY include/foveal DESTINATION include COMPONENT library)
install(EXPORT foveal FILE fovealConfig.cmake NAMESPACE foveal:: DESTINATION lib/cmake/foveal
        COMPONENT library)
install(FILES "${PROJECT_BINARY_DIR}/fovealConfigVersion.cmake" DESTINATION lib/cmake/foveal
        COMPONENT library)
install(FILES "${PROJECT_BINARY_DIR}/foveal.pc" DESTINATION lib/pkgconfig COMPONENT library)
