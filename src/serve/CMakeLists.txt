find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)
# Only the header: httplib's own CMake package would bring whichever TLS library it was made with.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED DOC "The folder with cpp-httplib's single header")
file(STRINGS "${HTTPLIB_INCLUDE_DIR}/httplib.h" httplib_lines
     REGEX "^#define CPPHTTPLIB_VERSION |^inline Server::Server")
if(NOT httplib_lines MATCHES "\"([0-9.]+)\".*Server" OR CMAKE_MATCH_1 VERSION_LESS 0.43)
  message(FATAL_ERROR "${HTTPLIB_INCLUDE_DIR}/httplib.h is not the single header of cpp-httplib "
                      "0.43 or later; set HTTPLIB_INCLUDE_DIR to a folder with that")
endif()

file(READ pages.css style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pages.css)
foreach(page IN ITEMS test_page station_page)
  file(READ ${page}.html text)
  string(REPLACE "/* pages.css */\n" "${style}" ${page} "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page}.html)
endforeach()
configure_file(page.h.in serve/page.h @ONLY)

foveal_layer(serve
  SOURCES body.cc catalog.cc connection.cc document.cc http.cc inference.cc listener.cc message.cc
          metrics.cc outputs.cc protocol.cc request.cc route.cc sensors.cc served_model.cc
          server.cc service.cc station_metrics.cc station_routes.cc
  USES bringup station
  LINKS Threads::Threads nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_include_directories(foveal_serve PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(foveal_serve SYSTEM PRIVATE "${HTTPLIB_INCLUDE_DIR}")
target_compile_definitions(foveal_serve PRIVATE CPPHTTPLIB_ZLIB_SUPPORT)
set_source_files_properties(http.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foveal_keep_small(foveal_serve -O2)
