// NCCL runs on a stream of its own, which events tie to the compute stream. The host waits by
// polling, so that it hears of a dead peer, and a watchdog ends any call that blocks.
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
#include "trainer/collective/progress.hpp"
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
  if (status == ncclSuccess) return;
  throw Failure(std::string(call) + " failed: " + ncclGetErrorString(status) + ": " +
                    ncclGetLastError(nullptr),
                "run again with NCCL_DEBUG=INFO to see more",
                status == ncclRemoteError ? FailureClass::peer : FailureClass::this_rank);
}

ncclDataType_t nccl_type_of(const at::Tensor& floats) {
  if (floats.scalar_type() == at::kHalf) return ncclFloat16;
  return floats.scalar_type() == at::kBFloat16 ? ncclBfloat16 : ncclFloat32;
}

// Some of the ranks.
class Communicator {
public:
  Communicator(const ncclUniqueId& id, int rank, int ranks) {
    check_nccl(ncclCommInitRank(&handle_, ranks, id, rank), "ncclCommInitRank");
  }

  ncclComm_t handle() const { return handle_; }

  void check_health() const {
    ncclResult_t status = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(handle_, &status), "ncclCommGetAsyncError");
    if (status != ncclInProgress) check_nccl(status, "an NCCL exchange");
  }

  void close() { check_nccl(ncclCommDestroy(std::exchange(handle_, nullptr)), "ncclCommDestroy"); }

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
    SlotContext slot;
    ncclUniqueId id;
  };
  const SlotContext slot = world.slot();
  const auto offers = world.from_each_rank(Offer{slot, id_if(slot.leads_host())});
  return std::ranges::find_if(offers,
                              [&](const Offer& offer) {
                                return offer.slot.host == slot.host && offer.slot.leads_host();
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
    for (cudaEvent_t* event : {&computed_, &exchanged_}) {
      check_cuda(cudaEventCreateWithFlags(event, cudaEventDisableTiming), "cudaEventCreate");
    }

    watchdog_.arm();
    everyone_.emplace(world.from_rank_zero(id_if(world.rank() == 0)), world.rank(), world.size());
    if (hierarchical) {
      const SlotContext slot = world.slot();
      host_.emplace(id_of_host(world), slot.local_rank, slot.local_ranks);
      const ncclUniqueId id = world.from_rank_zero(id_if(world.rank() == 0));
      if (slot.leads_host()) leaders_.emplace(id, slot.host, slot.hosts);
    }
    watchdog_.disarm();
  }

  void start_sum(const at::Tensor& floats, SumOptions options) override {
    note_collective(TrainerCollective::all_reduce);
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
    note_collective(TrainerCollective::broadcast);
    follow_compute_stream();
    broadcast_among(*everyone_, tensor);
  }

  void join() override {
    check_cuda(cudaEventRecord(exchanged_, stream_), "cudaEventRecord");
    check_cuda(cudaStreamWaitEvent(c10::cuda::getCurrentCUDAStream(gpu_.index()), exchanged_, 0),
               "cudaStreamWaitEvent");
  }

  void wait() override {
    const WaitingForPeers waiting;
    poll_until([this] { return is_idle(); });
  }

  void wait_until(const Moment& moment) override {
    poll_until([&] { return moment.has_passed(); });
  }

  void close() override {
    watchdog_.arm();
    for (auto* ranks : {&leaders_, &host_, &everyone_}) {
      if (*ranks) (*ranks)->close();
    }
    for (cudaEvent_t event : {computed_, exchanged_}) {
      check_cuda(cudaEventDestroy(event), "cudaEventDestroy");
    }
    check_cuda(cudaStreamDestroy(stream_), "cudaStreamDestroy");
    watchdog_.disarm();
  }

private:
  bool is_idle() const {
    const cudaError_t status = cudaStreamQuery(stream_);
    if (status != cudaErrorNotReady) check_cuda(status, "an NCCL exchange");
    // LibTorch would take a leftover "not ready" for the failure of its next kernel.
    static_cast<void>(cudaGetLastError());
    return status == cudaSuccess;
  }

  void poll_until(const std::function<bool()>& is_done) {
    for (bool done = false; !done; std::this_thread::yield()) {
      done = is_done();
      for (const auto* ranks : {&everyone_, &host_, &leaders_}) {
        if (*ranks) (*ranks)->check_health();
      }
    }
    // The exchanges of a later step may still be queued, and keep their deadline.
    if (is_idle()) watchdog_.disarm();
  }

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
    const Moment begin = Moment::on(gpu_, stream);
    launch();
    timeline->add(track, name, begin, Moment::on(gpu_, stream));
  }

  void sum_among(const Communicator& ranks, const at::Tensor& floats) const {
    void* values = floats.data_ptr();
    check_nccl(ncclAllReduce(values, values, static_cast<std::size_t>(floats.numel()),
                             nccl_type_of(floats), ncclSum, ranks.handle(), stream_),
               "ncclAllReduce");
  }

  void broadcast_among(const Communicator& ranks, const at::Tensor& tensor) const {
    void* bytes = tensor.data_ptr();
    check_nccl(ncclBroadcast(bytes, bytes, tensor.nbytes(), ncclUint8, 0, ranks.handle(), stream_),
               "ncclBroadcast");
  }

  // The communicators share one stream, so their kernels can never wait for each other.
  void sum_by_host(const at::Tensor& floats, Timeline* timeline) const {
    traced(timeline, Track::exchange_phases, sum_inside_host, [&] {
      void* values = floats.data_ptr();
      check_nccl(ncclReduce(values, values, static_cast<std::size_t>(floats.numel()),
                            nccl_type_of(floats), ncclSum, 0, host_->handle(), stream_),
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
  cudaEvent_t exchanged_ = nullptr;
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
