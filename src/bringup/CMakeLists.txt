find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(bringup SOURCES python_command.cc rates.cc recipe_files.cc settled_recipe.cc
             USES api sensors sources LINKS nlohmann_json::nlohmann_json)

add_subdirectory(markup)
foreach(tool IN ITEMS doctor inspect match dump compare eval profile tune check bake split teach
                      selftest)
  add_subdirectory(${tool})
endforeach()
foveal_keep_small(foveal_bringup -O2)
foveal_keep_small(foveal_bringup -Os bake check doctor dump eval inspect json markup selftest split tune)
