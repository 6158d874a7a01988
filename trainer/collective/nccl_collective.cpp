// NCCL runs on a stream of its own, which waits for the compute stream but never the other way
// round: the host waits instead, polling, so that a dead peer cannot block it inside CUDA.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "trainer/collective/collective.hpp"
#include "trainer/collective/pulse.hpp"
#include "trainer/collective/timeline.hpp"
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

// Some of the ranks. It does not block, and takes no other call while one is in progress.
class Communicator {
public:
  Communicator(const ncclUniqueId& id, int rank, int ranks) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    complete(ncclCommInitRankConfig(&handle_, ranks, id, rank, &config), "ncclCommInitRank");
  }

  ncclComm_t handle() const { return handle_; }

  ncclResult_t status() const {
    ncclResult_t status = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(handle_, &status), "ncclCommGetAsyncError");
    return status;
  }

  // For an exchange, complete only means that its kernel is on the stream.
  void complete(ncclResult_t result, const char* call) const {
    check_nccl(result, call);
    while ((result = status()) == ncclInProgress) std::this_thread::yield();
    check_nccl(result, call);
  }

  void close() {
    complete(ncclCommFinalize(handle_), "ncclCommFinalize");
    check_nccl(ncclCommDestroy(std::exchange(handle_, nullptr)), "ncclCommDestroy");
  }

private:
  ncclComm_t handle_ = nullptr;
};

ncclUniqueId id_if(bool wanted) {
  ncclUniqueId id{};
  if (wanted) check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return id;
}

// The id that this host's leader made.
ncclUniqueId id_of_host(World& world) {
  struct Offer {
    Seat seat;
    ncclUniqueId id;
  };
  const Seat seat = world.seat();
  const auto offers = world.from_each_rank(Offer{seat, id_if(seat.leads_host())});
  return std::ranges::find_if(offers,
                              [&](const Offer& offer) {
                                return offer.seat.host == seat.host && offer.seat.leads_host();
                              })
      ->id;
}

class NcclCollective final : public Collective {
public:
  NcclCollective(World& world, c10::Device gpu, Seconds timeout, bool hierarchical)
      : gpu_(gpu), watchdog_(timeout, peers_timed_out("NCCL", timeout)) {
    // At high priority, its few blocks do not queue behind a whole convolution.
    int lowest_priority = 0;
    int highest_priority = 0;
    check_cuda(cudaDeviceGetStreamPriorityRange(&lowest_priority, &highest_priority),
               "cudaDeviceGetStreamPriorityRange");
    check_cuda(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, highest_priority),
               "cudaStreamCreate");
    check_cuda(cudaEventCreateWithFlags(&computed_, cudaEventDisableTiming), "cudaEventCreate");

    watchdog_.arm();
    everyone_.emplace(world.from_rank_zero(id_if(world.rank() == 0)), world.rank(), world.size());
    if (hierarchical) {
      const Seat seat = world.seat();
      host_.emplace(id_of_host(world), seat.local_rank, seat.local_ranks);
      const ncclUniqueId id = world.from_rank_zero(id_if(world.rank() == 0));
      if (seat.leads_host()) leaders_.emplace(id, seat.host, seat.hosts);
    }
    watchdog_.disarm();
  }

  void start_sum(const at::Tensor& floats, SumOptions options) override {
    follow_compute_stream();
    traced(options.timeline, Track::exchange, options.name, [&] {
      if (options.hierarchical) {
        sum_by_host(floats, options.timeline);
      } else {
        sum_among(*everyone_, floats);
      }
    });
  }

  void start_broadcast(const at::Tensor& tensor) override {
    follow_compute_stream();
    broadcast_among(*everyone_, tensor);
  }

  void wait() override {
    const WaitingForPeers waiting;
    for (;; std::this_thread::yield()) {
      const cudaError_t status = cudaStreamQuery(stream_);
      for (const auto* ranks : {&everyone_, &host_, &leaders_}) {
        if (*ranks) check_nccl((*ranks)->status(), "an NCCL exchange");
      }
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
    for (auto* ranks : {&leaders_, &host_, &everyone_}) {
      if (*ranks) (*ranks)->close();
    }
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

  void traced(Timeline* timeline, Track track, const std::string& name,
              const std::function<void()>& launch) const {
    if (timeline == nullptr) {
      launch();
      return;
    }
    const c10::Stream stream = c10::cuda::getStreamFromExternal(stream_, gpu_.index());
    const Timeline::Moment begin = timeline->on_device(stream);
    launch();
    timeline->add(track, name, begin, timeline->on_device(stream));
  }

  void sum_among(const Communicator& ranks, const at::Tensor& floats) const {
    void* values = floats.data_ptr<float>();
    ranks.complete(ncclAllReduce(values, values, static_cast<std::size_t>(floats.numel()),
                                 ncclFloat32, ncclSum, ranks.handle(), stream_),
                   "ncclAllReduce");
  }

  void broadcast_among(const Communicator& ranks, const at::Tensor& tensor) const {
    void* bytes = tensor.data_ptr();
    ranks.complete(
        ncclBroadcast(bytes, bytes, tensor.nbytes(), ncclUint8, 0, ranks.handle(), stream_),
        "ncclBroadcast");
  }

  // The communicators share one stream, so their kernels can never wait for each other.
  void sum_by_host(const at::Tensor& floats, Timeline* timeline) const {
    traced(timeline, Track::exchange_phases, sum_inside_host, [&] {
      void* values = floats.data_ptr<float>();
      host_->complete(ncclReduce(values, values, static_cast<std::size_t>(floats.numel()),
                                 ncclFloat32, ncclSum, 0, host_->handle(), stream_),
                      "ncclReduce");
    });
    if (leaders_) {
      traced(timeline, Track::exchange_phases, sum_between_hosts,
             [&] { sum_among(*leaders_, floats); });
    }
    traced(timeline, Track::exchange_phases, spread_inside_host,
           [&] { broadcast_among(*host_, floats); });
  }

  c10::Device gpu_;
  // A stuck exchange also blocks calls that LibTorch makes, such as cudaFree, so the deadline has
  // to be kept by another thread.
  Watchdog watchdog_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t computed_ = nullptr;
  std::optional<Communicator> everyone_;
  std::optional<Communicator> host_;
  std::optional<Communicator> leaders_;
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

std::unique_ptr<Collective> connect_gpus(World& world, c10::Device gpu, Seconds timeout,
                                         bool hierarchical) {
  return std::make_unique<NcclCollective>(world, gpu, timeout, hierarchical);
}

}  // namespace clusterctl::trainer
