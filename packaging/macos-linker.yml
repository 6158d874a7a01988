# What links the controller for macOS, in `./dev build-macos`.
name: clusterctl-macos-linker
channels:
  - conda-forge
  - nodefaults
dependencies:
  - lld=22.1
  - llvm-tools=22.1
