add_library(stand_in_delegate MODULE stand_in_delegate.cc)
target_include_directories(stand_in_delegate PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(stand_in_delegate PRIVATE ${CMAKE_DL_LIBS})

add_library(old_litert MODULE old_litert.cc)

add_executable(print_placement print_placement.cc)
target_link_libraries(print_placement PRIVATE foveal_backends)
