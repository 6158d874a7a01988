find_package(Threads REQUIRED)

# The trainer shares these two, and may be built by a compiler that lacks <format>.
add_folder(common/folders PRIVATE Threads::Threads)
if(CLUSTERCTL_CONTROLLER OR CLUSTERCTL_FILES)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(ZLIB REQUIRED)
  add_folder(common/safetensors PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
endif()
if(NOT CLUSTERCTL_CONTROLLER AND NOT CLUSTERCTL_AGENT)
  return()
endif()

find_package(nlohmann_json 3.11 REQUIRED)
# Only header-only parts of Boost are used, and packages of those carry no CMake configuration.
find_path(BOOST_INCLUDE_DIR boost/pfr/core_name.hpp REQUIRED)
add_library(boost_headers INTERFACE)
target_include_directories(boost_headers SYSTEM INTERFACE ${BOOST_INCLUDE_DIR})

add_folder(common/text)
add_folder(common/wire PUBLIC common_text boost_headers nlohmann_json::nlohmann_json)
add_folder(common/os PUBLIC common_text)
add_folder(common/async PUBLIC common_os common_wire PRIVATE Threads::Threads)

if(TARGET common_safetensors)
  add_unit_tests(common common_async common_folders common_safetensors)
endif()
