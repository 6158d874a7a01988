# Zig ships the headers of macOS, with which the linter compiles the controller.
name: clusterctl-macos
channels:
  - conda-forge
  - nodefaults
dependencies:
  - zig_impl_linux-64=0.15.2
