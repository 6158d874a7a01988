# Runs once clusterctl is installed. Gives it the libraries that it loads from `environment`, if that
# names one, and the installers of `tools`. Then has it write its man page and completions.
set(root $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
set(program ${root}/bin/clusterctl)

if(environment)
  file(MAKE_DIRECTORY ${root}/lib/clusterctl)
  file(RPATH_SET FILE ${program} NEW_RPATH ${environment}/lib)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries)
  foreach(library ${libraries})
    cmake_path(IS_PREFIX environment ${library} NORMALIZE is_ours)
    cmake_path(GET library FILENAME name)
    if(is_ours)
      execute_process(COMMAND ${strip} --strip-unneeded -o ${root}/lib/clusterctl/${name} ${library}
        COMMAND_ERROR_IS_FATAL ANY)
      file(RPATH_SET FILE ${root}/lib/clusterctl/${name} NEW_RPATH "$ORIGIN")
    endif()
  endforeach()
  file(RPATH_SET FILE ${program} NEW_RPATH "$ORIGIN/../lib/clusterctl")
endif()

if(tools)
  file(COPY ${tools}/bin/uv ${tools}/bin/micromamba DESTINATION ${root}/lib/clusterctl
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  file(COPY_FILE ${tools}/lib/libzstd.so.1 ${root}/lib/clusterctl/libzstd.so.1)
  file(RPATH_SET FILE ${root}/lib/clusterctl/uv NEW_RPATH "$ORIGIN")
endif()

function(save_output path)
  execute_process(COMMAND ${program} ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE ${root}/share/${path} "${text}")
endfunction()
save_output(man/man1/clusterctl.1 manual)
save_output(bash-completion/completions/clusterctl completion bash)
save_output(zsh/site-functions/_clusterctl completion zsh)
save_output(fish/vendor_completions.d/clusterctl.fish completion fish)
