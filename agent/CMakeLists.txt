add_folders_below(agent common_bundles common_generations common_sagemaker common_folders
  common_stacks openssl rt)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS job/python/sitecustomize.py)
file(READ job/python/sitecustomize.py hook)
configure_file(job/python/hook_source.cpp.in hook_source.cpp @ONLY)
target_sources(agent_job_python PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/hook_source.cpp)

add_executable(clusterctl-agent main.cpp)
target_link_libraries(clusterctl-agent PRIVATE agent_all)
set_target_properties(clusterctl-agent PROPERTIES WANTS_STATIC_OPENSSL ON)
# Stripped, because it is uploaded to every host.
target_link_options(clusterctl-agent PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed -pie
  $<$<CONFIG:Release>:-s>)
# Conda's compiler adds its own folder to the library path. On a node, anyone might own that path.
add_custom_command(TARGET clusterctl-agent POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:clusterctl-agent>
    -P ${PROJECT_SOURCE_DIR}/cmake/remove_rpath.cmake)

if(CLUSTERCTL_TESTS OR CLUSTERCTL_HELPERS)
  add_folder(tests/simulation EXCEPT simulate.cpp PUBLIC agent_all)
  add_helper_program(simulate tests/simulation/simulate.cpp tests_simulation)
endif()
add_unit_tests(agent agent_all tests_simulation)
