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
  # The headers of LibTorch's own CUDA runtime come first. From pip they may lack crt/, which a
  # toolkit or Triton then supplies.
  file(GLOB conda_include_dirs ${torch_root}/targets/*/include)
  set(cuda_include_hints ${conda_include_dirs} ${nvidia_include_dirs}
    $ENV{CUDA_HOME}/include /usr/local/cuda/include ${torch_root}/../triton/backends/nvidia/include)
  find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_include_hints} REQUIRED)
  find_path(CUDA_CRT_INCLUDE_DIR crt/host_config.h HINTS ${cuda_include_hints} REQUIRED)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${TORCH_INCLUDE_DIR} ${nvidia_include_dirs} REQUIRED)
  target_include_directories(trainer_cuda SYSTEM INTERFACE
    ${NCCL_INCLUDE_DIR} ${CUDA_INCLUDE_DIR} ${CUDA_CRT_INCLUDE_DIR})

  # Nothing calls libtorch_cuda by name: it registers its kernels when it is loaded.
  find_library(TORCH_CUDA_LIBRARY torch_cuda HINTS ${torch_library_dirs} REQUIRED)
  target_link_libraries(trainer_cuda INTERFACE
    -Wl,--push-state,--no-as-needed ${TORCH_CUDA_LIBRARY} -Wl,--pop-state)
  link_beside_torch(trainer_cuda TORCH_C10_CUDA_LIBRARY c10_cuda)
  link_beside_torch(trainer_cuda CUDA_RUNTIME_LIBRARY libcudart.so.13 libcudart.so.12)
  link_beside_torch(trainer_cuda NCCL_LIBRARY libnccl.so.2)
endif()
