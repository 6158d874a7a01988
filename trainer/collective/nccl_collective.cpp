// NCCL runs on a stream of its own, which waits for the compute stream but never the other way
// round: the host waits instead, polling, so that a dead peer cannot block it inside CUDA.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <string>
#include <thread>

#include "trainer/collective/collective.hpp"
#include "trainer/collective/watchdog.hpp"

namespace clusterctl::trainer {
namespace {

void check_cuda(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  throw Failure(std::string(call) + " failed: " + cudaGetErrorString(status),
                "run `clusterctl check` on this host");
}

void check_nccl(ncclResult_t status, const char* call) {
  if (status == ncclSuccess || status == ncclInProgress) return;
  throw Failure(std::string(call) + " failed: " + ncclGetErrorString(status) + ": " +
                    ncclGetLastError(nullptr),
                "run again with NCCL_DEBUG=INFO to see more",
                status == ncclRemoteError ? Blame::peer : Blame::this_rank);
}

class NcclCollective final : public Collective {
public:
  NcclCollective(World& world, c10::Device gpu, Seconds timeout)
      : gpu_(gpu), watchdog_(timeout, peers_timed_out("NCCL", timeout)) {
    // At high priority, its few blocks do not queue behind a whole convolution.
    int lowest_priority = 0;
    int highest_priority = 0;
    check_cuda(cudaDeviceGetStreamPriorityRange(&lowest_priority, &highest_priority),
               "cudaDeviceGetStreamPriorityRange");
    check_cuda(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, highest_priority),
               "cudaStreamCreate");
    check_cuda(cudaEventCreateWithFlags(&computed_, cudaEventDisableTiming), "cudaEventCreate");

    ncclUniqueId id{};
    if (world.rank() == 0) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
    id = world.from_rank_zero(id);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    watchdog_.arm();
    complete(ncclCommInitRankConfig(&communicator_, world.size(), id, world.rank(), &config),
             "ncclCommInitRank");
    watchdog_.disarm();
  }

  void start_sum(const at::Tensor& floats) override {
    follow_compute_stream();
    void* values = floats.data_ptr<float>();
    complete(ncclAllReduce(values, values, static_cast<std::size_t>(floats.numel()), ncclFloat32,
                           ncclSum, communicator_, stream_),
             "ncclAllReduce");
  }

  void start_broadcast(const at::Tensor& tensor) override {
    follow_compute_stream();
    void* bytes = tensor.data_ptr();
    complete(ncclBroadcast(bytes, bytes, tensor.nbytes(), ncclUint8, 0, communicator_, stream_),
             "ncclBroadcast");
  }

  void wait() override {
    for (;; std::this_thread::yield()) {
      const cudaError_t status = cudaStreamQuery(stream_);
      check_nccl(communicator_status(), "an NCCL exchange");
      if (status == cudaErrorNotReady) continue;
      check_cuda(status, "an NCCL exchange");
      break;
    }
    // LibTorch would take a leftover "not ready" for the failure of its next kernel.
    static_cast<void>(cudaGetLastError());
    watchdog_.disarm();
  }

  void close() override {
    watchdog_.arm();
    complete(ncclCommFinalize(communicator_), "ncclCommFinalize");
    check_nccl(ncclCommDestroy(std::exchange(communicator_, nullptr)), "ncclCommDestroy");
    check_cuda(cudaEventDestroy(computed_), "cudaEventDestroy");
    check_cuda(cudaStreamDestroy(stream_), "cudaStreamDestroy");
    watchdog_.disarm();
  }

private:
  // Makes the next exchange wait for the kernels launched so far. Autograd's thread calls it too.
  void follow_compute_stream() {
    watchdog_.arm();
    c10::cuda::set_device(gpu_.index());
    check_cuda(cudaEventRecord(computed_, c10::cuda::getCurrentCUDAStream(gpu_.index())),
               "cudaEventRecord");
    check_cuda(cudaStreamWaitEvent(stream_, computed_, 0), "cudaStreamWaitEvent");
  }

  ncclResult_t communicator_status() const {
    ncclResult_t status = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(communicator_, &status), "ncclCommGetAsyncError");
    return status;
  }

  // A non-blocking communicator takes no other call while one is in progress. For an exchange,
  // complete only means that its kernel is on the stream.
  void complete(ncclResult_t status, const char* call) const {
    check_nccl(status, call);
    while ((status = communicator_status()) == ncclInProgress) std::this_thread::yield();
    check_nccl(status, call);
  }

  c10::Device gpu_;
  // A stuck exchange also blocks calls that LibTorch makes, such as cudaFree, so the deadline has
  // to be kept by another thread.
  Watchdog watchdog_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t computed_ = nullptr;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

c10::Device claim_gpu(int local_rank) {
  int gpus = 0;
  const cudaError_t status = cudaGetDeviceCount(&gpus);
  if (status != cudaSuccess) {
    throw Failure(std::string("CUDA finds no usable GPU: ") + cudaGetErrorString(status),
                  "run `clusterctl check` on this host; this trainer needs a driver for CUDA " +
                      std::to_string(CUDART_VERSION / 1000));
  }
  if (local_rank >= gpus) {
    throw Failure("local rank " + std::to_string(local_rank) +
                      " has no GPU: " + std::to_string(gpus) + " are visible",
                  "start one rank a GPU, and check CUDA_VISIBLE_DEVICES");
  }
  const c10::Device gpu(c10::kCUDA, static_cast<c10::DeviceIndex>(local_rank));
  c10::cuda::set_device(gpu.index());
  return gpu;
}

std::unique_ptr<Collective> connect_gpus(World& world, c10::Device gpu, Seconds timeout) {
  return std::make_unique<NcclCollective>(world, gpu, timeout);
}

}  // namespace clusterctl::trainer
