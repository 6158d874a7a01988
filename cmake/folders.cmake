# Settings that every target of ours shares.
add_library(clusterctl_settings INTERFACE)
target_include_directories(clusterctl_settings INTERFACE ${PROJECT_SOURCE_DIR})
# Designated initialisers leave members at their defaults on purpose. GCC takes the files of a unity
# build for headers, whose coroutines may not hold private types.
target_compile_options(clusterctl_settings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
  -ffunction-sections -fdata-sections
  $<$<BOOL:${CLUSTERCTL_WERROR}>:-Werror>)
target_link_options(clusterctl_settings INTERFACE $<IF:$<PLATFORM_ID:Darwin>,-Wl$<COMMA>-dead_strip,-Wl$<COMMA>--gc-sections>)
if(CLUSTERCTL_SANITIZE)
  target_compile_options(clusterctl_settings INTERFACE -fsanitize=${CLUSTERCTL_SANITIZE}
    -fno-sanitize-recover=all -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  target_link_options(clusterctl_settings INTERFACE -fsanitize=${CLUSTERCTL_SANITIZE})
endif()

# Makes a library of one source folder: `common/text` becomes the target `common_text`.
function(add_folder folder)
  cmake_parse_arguments(ARG "OBJECTS" "" "PUBLIC;PRIVATE;EXCEPT" ${ARGN})
  string(REPLACE "/" "_" target ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  foreach(name ${ARG_EXCEPT})
    list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/${folder}/${name})
  endforeach()
  if(ARG_OBJECTS)
    add_library(${target} OBJECT ${sources})
  else()
    add_library(${target} STATIC ${sources})
  endif()
  target_link_libraries(${target} PUBLIC clusterctl_settings ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  # Sums of a host's numbers may overflow. Only the trainer gains from -O3, which is slow to compile.
  if(NOT folder MATCHES "^trainer/")
    target_compile_options(${target} PRIVATE -fwrapv $<$<CONFIG:Release>:-O2>)
  endif()
endfunction()

# Makes one library of all the folders below `top`, which are compiled one by one. So a new folder
# needs no entry here, and .ci/includes.py says which may use which.
function(add_folders_below top)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    ${PROJECT_SOURCE_DIR}/${top}/*.cpp)
  list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  list(REMOVE_DUPLICATES folders)
  list(REMOVE_ITEM folders ${top})
  add_library(${top}_all STATIC)
  target_link_libraries(${top}_all PUBLIC clusterctl_settings ${ARGN})
  foreach(folder ${folders})
    add_folder(${folder} OBJECTS PRIVATE ${ARGN})
    string(REPLACE "/" "_" target ${folder})
    target_sources(${top}_all PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

# Makes the test program `PROGRAM-tests` of tests/unit/PROGRAM/, linked with the remaining arguments.
function(add_unit_tests program)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/unit/${program}/*.cpp)
  if(NOT CLUSTERCTL_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${program}-tests ${sources})
  target_link_libraries(${program}-tests PRIVATE ${ARGN} GTest::gmock_main)
  target_compile_options(${program}-tests PRIVATE -O0)
  set_target_properties(${program}-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit-tests ${program}-tests)
  add_test(NAME ${program} COMMAND ${program}-tests --gtest_brief=1
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(variables AWS_EC2_METADATA_DISABLED=true
    LSAN_OPTIONS=suppressions=tests/unit/foreign_leaks.txt)
  set_tests_properties(${program} PROPERTIES TIMEOUT 600 ENVIRONMENT "${variables}")
endfunction()

# Makes a program for tests or benchmarks from one source, linked with the remaining arguments.
function(add_helper_program name source)
  add_executable(${name} ${PROJECT_SOURCE_DIR}/${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()
