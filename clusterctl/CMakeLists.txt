find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
# 1.11.1 or later. Its own CMake configuration would demand zlib's headers, which we do not need.
find_path(LIBSSH2_INCLUDE_DIR libssh2.h REQUIRED)
find_library(LIBSSH2_LIBRARY ssh2 REQUIRED)
add_library(libssh2 INTERFACE)
target_include_directories(libssh2 SYSTEM INTERFACE ${LIBSSH2_INCLUDE_DIR})
target_link_libraries(libssh2 INTERFACE ${LIBSSH2_LIBRARY})

add_folder(clusterctl/trace PUBLIC common_text PRIVATE spdlog::spdlog)
add_folder(clusterctl/inventory PUBLIC common_os)
add_folder(clusterctl/ssh PUBLIC common_async clusterctl_trace
  PRIVATE libssh2 OpenSSL::Crypto)
add_folder(clusterctl/fleet PUBLIC clusterctl_inventory clusterctl_ssh)
add_folder(clusterctl/findings PUBLIC common_text)
add_folder(clusterctl/plan PUBLIC clusterctl_findings clusterctl_inventory)
add_folder(clusterctl/jobs PUBLIC clusterctl_fleet clusterctl_plan)
add_folder(clusterctl/logs PUBLIC clusterctl_fleet)
add_folder(clusterctl/weights PUBLIC clusterctl_fleet common_safetensors)
add_folder(clusterctl/results PUBLIC clusterctl_jobs common_safetensors)
add_folder(clusterctl/render PUBLIC clusterctl_results clusterctl_logs)
add_folder(clusterctl/commands PUBLIC clusterctl_render clusterctl_weights PRIVATE CLI11::CLI11)
target_compile_definitions(clusterctl_commands PRIVATE CLUSTERCTL_VERSION="${PROJECT_VERSION}")

add_executable(clusterctl main.cpp)
target_link_libraries(clusterctl PRIVATE clusterctl_commands)

add_unit_tests(clusterctl clusterctl_render clusterctl_weights)
