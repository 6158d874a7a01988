# Cross-compiles for Apple's processors, with Clang and the headers of macOS that Zig ships.
# `./dev build-macos` installs what this names.
cmake_path(SET conda NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../.conda)
set(zig ${conda}/macos/lib/zig)
set(libraries ${conda}/macos-libraries)

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_CXX_COMPILER ${conda}/cpu/bin/clang++-22)
set(CMAKE_CXX_COMPILER_TARGET arm64-apple-macos14)
set(CMAKE_AR ${conda}/macos-linker/bin/llvm-ar)
set(CMAKE_RANLIB ${conda}/macos-linker/bin/llvm-ranlib)
set(CMAKE_INSTALL_NAME_TOOL ${conda}/macos-linker/bin/llvm-install-name-tool)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(THREADS_HAVE_PTHREAD_ARG OFF)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/macos_flags.txt flags)
list(JOIN flags " " flags)
string(REPLACE ZIG ${zig} CMAKE_CXX_FLAGS_INIT "${flags}")
set(CMAKE_EXE_LINKER_FLAGS_INIT "--ld-path=${conda}/macos-linker/bin/ld64.lld -fuse-ld=lld -nostdlib")
set(CMAKE_CXX_STANDARD_LIBRARIES "${libraries}/lib/libc++.1.dylib ${zig}/libc/darwin/libSystem.tbd")
