# Finds LibTorch, from conda or inside a pip package, and defines the targets `trainer_torch`,
# `trainer_openmp` and, with CLUSTERCTL_CUDA, `trainer_cuda`. LibTorch's own CMake package is not
# used: in a CUDA build it demands nvcc and a whole toolkit, and the trainer compiles no GPU kernels.

find_path(TORCH_INCLUDE_DIR ATen/core/Tensor.h REQUIRED)
cmake_path(GET TORCH_INCLUDE_DIR PARENT_PATH torch_root)

# Links `target` with the first of the remaining names that exists beside LibTorch.
function(link_beside_torch target variable)
  find_library(${variable} NAMES ${ARGN} NAMES_PER_DIR HINTS ${torch_library_dirs} REQUIRED)
  target_link_libraries(${target} INTERFACE ${${variable}})
endfunction()

# pip puts NVIDIA's libraries in packages next to torch/; conda puts them in the same prefix.
file(GLOB nvidia_packages ${torch_root}/../nvidia/*)
list(TRANSFORM nvidia_packages APPEND /lib OUTPUT_VARIABLE nvidia_library_dirs)
list(TRANSFORM nvidia_packages APPEND /include OUTPUT_VARIABLE nvidia_include_dirs)
set(torch_library_dirs ${torch_root}/lib ${nvidia_library_dirs})

add_library(trainer_torch INTERFACE)
target_include_directories(trainer_torch SYSTEM INTERFACE ${TORCH_INCLUDE_DIR})
target_compile_definitions(trainer_torch INTERFACE AT_PER_OPERATOR_HEADERS)
link_beside_torch(trainer_torch TORCH_CPU_LIBRARY torch_cpu)
link_beside_torch(trainer_torch TORCH_C10_LIBRARY c10)
# LibTorch's own dependencies are the loader's business; some of them come with the GPU driver.
target_link_options(trainer_torch INTERFACE -Wl,--allow-shlib-undefined)
# RPATH outranks LD_LIBRARY_PATH, which on a GPU host often names another MPI or CUDA.
target_link_options(trainer_torch INTERFACE -Wl,--disable-new-dtags)

# at::parallel_for is a template, which runs on one thread in a file compiled without OpenMP. It
# must use the same OpenMP library as LibTorch, and pip's LibTorch brings its own.
add_library(trainer_openmp INTERFACE)
target_compile_options(trainer_openmp INTERFACE -fopenmp)
link_beside_torch(trainer_openmp OPENMP_LIBRARY libgomp.so.1)

if(CLUSTERCTL_CUDA)
  add_library(trainer_cuda INTERFACE)
  # The headers of LibTorch's own CUDA runtime come first. PyTorch from pip lacks the two that they
  # include, which an installed toolkit can supply.
  file(GLOB conda_include_dirs ${torch_root}/targets/*/include)
  find_program(NVCC nvcc)
  cmake_path(GET NVCC PARENT_PATH nvcc_dir)
  foreach(header nccl.h cuda_runtime_api.h crt/host_config.h nv/target)
    string(MAKE_C_IDENTIFIER "INCLUDE_DIR_OF_${header}" variable)
    find_path(${variable} ${header} HINTS ${TORCH_INCLUDE_DIR} ${conda_include_dirs}
      ${nvidia_include_dirs} $ENV{CUDA_HOME}/include ${nvcc_dir}/../include /usr/local/cuda/include)
    if(NOT ${variable})
      message(FATAL_ERROR "The CUDA header ${header} is missing. Set CUDA_HOME to a CUDA toolkit, "
        "or, with PyTorch from pip, install nvidia-cuda-crt and nvidia-cuda-cccl too.")
    endif()
    target_include_directories(trainer_cuda SYSTEM INTERFACE ${${variable}})
  endforeach()

  # Nothing calls libtorch_cuda by name: it registers its kernels when it is loaded.
  find_library(TORCH_CUDA_LIBRARY torch_cuda HINTS ${torch_library_dirs} REQUIRED)
  target_link_libraries(trainer_cuda INTERFACE
    -Wl,--push-state,--no-as-needed ${TORCH_CUDA_LIBRARY} -Wl,--pop-state)
  link_beside_torch(trainer_cuda TORCH_C10_CUDA_LIBRARY c10_cuda)
  link_beside_torch(trainer_cuda CUDA_RUNTIME_LIBRARY libcudart.so.13 libcudart.so.12)
  link_beside_torch(trainer_cuda NCCL_LIBRARY libnccl.so.2)
endif()
