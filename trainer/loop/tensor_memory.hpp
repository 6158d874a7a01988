#pragma once

#include <cstddef>
#include <functional>

namespace clusterctl::trainer {

// Makes LibTorch keep the memory of large CPU tensors for later ones. Every step asks for as much
// again, and malloc would return them to the kernel, to be faulted in and zeroed page by page.
// Call it before the first tensor is made.
void reuse_freed_tensor_memory();

// How much more memory than before the tensors held at their peak during `work`. What is kept for
// reuse counts, and is given back before and after.
std::size_t peak_tensor_bytes(const std::function<void()>& work);

}  // namespace clusterctl::trainer
