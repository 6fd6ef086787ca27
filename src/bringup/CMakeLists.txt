foveal_layer(bringup USES engine)
# Nothing here is hot, and optimising it fully would double its build's time.
target_compile_options(foveal_bringup PRIVATE $<$<CONFIG:Release>:-O1>)

add_subdirectory(doctor)
add_subdirectory(inspect)
