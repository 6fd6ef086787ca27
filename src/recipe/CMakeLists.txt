find_package(tomlplusplus 3.3 REQUIRED)

foveal_layer(recipe
  SOURCES entry.cc keys.cc named.cc parser.cc stages.cc values.cc writer.cc
  USES io
  LINKS tomlplusplus::tomlplusplus)
foveal_keep_small(foveal_recipe -Os)
