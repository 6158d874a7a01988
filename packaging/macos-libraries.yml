# What the controller links on macOS. `./dev build-macos` installs these for osx-arm64.
name: clusterctl-macos-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libcxx=22.1.0
  - libssh2=1.11.1
  - openssl=3.6
  - spdlog=1.17.0
  - yaml-cpp=0.8.0
  - zlib=1.3.2
