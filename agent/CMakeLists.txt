# Static, because a node may have nothing but glibc.
find_path(MBEDTLS_INCLUDE_DIR mbedtls/ssl.h REQUIRED)
add_library(mbedtls_static INTERFACE)
target_include_directories(mbedtls_static SYSTEM INTERFACE ${MBEDTLS_INCLUDE_DIR})
foreach(part tls x509 crypto)
  find_library(MBED_${part}_LIBRARY libmbed${part}.a REQUIRED)
  target_link_libraries(mbedtls_static INTERFACE ${MBED_${part}_LIBRARY})
endforeach()

add_folder(agent/link PUBLIC common_async PRIVATE mbedtls_static)
add_folder(agent/environment PUBLIC common_async)
add_folder(agent/facts PUBLIC agent_environment agent_link common_folders)
add_folder(agent/store PUBLIC common_async agent_link common_folders)
add_folder(agent/evidence PUBLIC common_async)
add_folder(agent/ranks PUBLIC agent_evidence agent_facts agent_store)
add_folder(agent/supervisor PUBLIC agent_link agent_store)
add_folder(agent/serve PUBLIC agent_facts agent_ranks agent_supervisor)

add_executable(clusterctl-agent main.cpp)
target_link_libraries(clusterctl-agent PRIVATE agent_serve)
# Stripped, because it is uploaded to every host.
target_link_options(clusterctl-agent PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed
  $<$<CONFIG:Release>:-s>)
# Conda's compiler adds its own folder to the library path. On a node, anyone might own that path.
add_custom_command(TARGET clusterctl-agent POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:clusterctl-agent>
    -P ${PROJECT_SOURCE_DIR}/cmake/remove_rpath.cmake)

add_unit_tests(agent agent_serve)
