# Everything that builds, tests and lints clusterctl. `./dev` installs it in .conda/cpu.
name: clusterctl
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. The sysroot sets the oldest glibc that the programs run on.
  - gxx_linux-64=14.3.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  # Controller and agent
  - libssh2=1.11.1
  - openssl=3.6.4
  - libopenssl-static=3.6.4
  - libboost-headers=1.90.0
  - yaml-cpp=0.8.0
  - cli11=2.7.2
  - spdlog=1.17.0
  - nlohmann_json=3.12.0
  - xxhash=0.8.3
  - inja=3.5.0
  - ftxui=6.1.9
  # Trainer
  - openmpi=5.0.8
  - libtorch=2.13.0=cpu_mkl*
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - zlib=1.3.2
  - patchelf=0.19.2
  # Tests, the demo, and the benchmarks' peers
  - gtest=1.18.0
  - openssh=10.5p1
  - python=3.12.15
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - pytorch=2.13.0=cpu_mkl*
  - torchvision=0.28.0=cpu*
  - safetensors=0.8.0
  - mpi4py=4.1.2
  - accelerate=1.13.0
  - transformers=5.17.0
  - lightning=2.6.6
  # Linters
  - clang-tools=22.1.0
  - clang-22=22.1.0  # Its headers, which clang-tidy reads.
  - ruff=0.16.9
  - mypy=1.20.0
  - shellcheck=0.11.0
