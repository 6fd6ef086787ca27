find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(foveal_python NB_SUPPRESS_WARNINGS
  binding/arrays.cc binding/cuda_array.cc binding/detection_ops.cc binding/engine.cc
  binding/files.cc binding/gil.cc binding/images.cc binding/module.cc binding/ops.cc binding/pipeline.cc
  binding/results.cc binding/tools.cc binding/convert.cc binding/video.cc)
target_compile_options(nanobind-static PRIVATE -w)
foveal_join_sources(nanobind-static)
target_link_libraries(foveal_python PRIVATE foveal_bringup)
foveal_join_sources(foveal_python)
foveal_export_only(foveal_python PyInit__core)
target_link_options(foveal_python PRIVATE LINKER:--gc-sections)
install(TARGETS foveal_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)

# The build folder gets the layout of the wheel, with links for what is not built.
set(package "${PROJECT_BINARY_DIR}/python/foveal")
set_target_properties(foveal_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB sources CONFIGURE_DEPENDS foveal/*.py foveal/*.pyi foveal/py.typed foveal/_export
                                    foveal/_quantize foveal/_convert)
foreach(source IN LISTS sources ITEMS "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/lib")
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/foveal_command"
     "${CMAKE_CURRENT_BINARY_DIR}/foveal_command" SYMBOLIC)
