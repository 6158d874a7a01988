// One thread makes every MPI call, MPI_Init included. Exchanges then progress while the caller
// computes, and the caller can give up on a call that never returns.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <new>
#include <thread>

#include "trainer/collective/world.hpp"

namespace clusterctl::trainer {
namespace {

// MPI counts are ints.
constexpr std::size_t max_count = std::size_t{1} << 28;

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  int kind = MPI_ERR_OTHER;
  MPI_Error_class(status, &kind);
  if (kind == MPI_ERR_NO_MEM) throw std::bad_alloc();
  throw Failure(std::string(call) + " failed: " + text.data(),
                "look for a rank that ended before this one", Blame::peer);
}

// Open MPI spins while it waits, on cores that the backward pass needs. So a rank that is early
// sleeps here, and enters the collective only when all are ready.
void sleep_until_all_arrive() {
  MPI_Request barrier = MPI_REQUEST_NULL;
  check(MPI_Ibarrier(MPI_COMM_WORLD, &barrier), "MPI_Ibarrier");
  constexpr std::chrono::microseconds longest_pause{1000};
  for (std::chrono::microseconds pause{20};; pause = std::min(pause * 2, longest_pause)) {
    // Open MPI looks at its sockets only once in several calls.
    for (int poll = 0; poll < 8; ++poll) {
      int arrived = 0;
      check(MPI_Test(&barrier, &arrived, MPI_STATUS_IGNORE), "MPI_Ibarrier");
      if (arrived != 0) return;
    }
    std::this_thread::sleep_for(pause);
  }
}

// Shared with the thread, which outlives the world if a call hangs.
struct CallQueue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> calls;  // The first is running.
  std::exception_ptr failure;
  bool closed = false;
  int rank = 0;
  int size = 0;

  void serve() {
    std::unique_lock lock(mutex);
    while (!failure) {
      changed.wait(lock, [this] { return closed || !calls.empty(); });
      if (closed) return;
      const std::function<void()> call = calls.front();
      lock.unlock();
      std::exception_ptr thrown;
      try {
        call();
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      failure = thrown;
      calls.pop_front();
      changed.notify_all();
    }
  }
};

class MpiWorld final : public World {
public:
  explicit MpiWorld(Seconds timeout) : timeout_(timeout) {
    // The MPI thread shares its core with the rank's own computation.
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", /*overwrite=*/0);
    // Without this, a lost connection is not returned as an error: Open MPI aborts the job in this
    // rank's name, which hides the rank that died.
    setenv("OMPI_MCA_mpi_ft_enable", "1", /*overwrite=*/0);
    std::thread([queue = queue_] { queue->serve(); }).detach();
    start([queue = queue_] {
      int provided = 0;
      check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init");
      MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
      MPI_Comm_rank(MPI_COMM_WORLD, &queue->rank);
      MPI_Comm_size(MPI_COMM_WORLD, &queue->size);
    });
    wait();
  }

  ~MpiWorld() override {
    const std::lock_guard lock(queue_->mutex);
    queue_->closed = true;
    queue_->changed.notify_all();
  }

  int rank() const override { return queue_->rank; }
  int size() const override { return queue_->size; }

  void start_sum(std::span<float> values) override {
    start([values] {
      sleep_until_all_arrive();
      for (std::size_t done = 0; done < values.size(); done += max_count) {
        const auto count = static_cast<int>(std::min(max_count, values.size() - done));
        check(MPI_Allreduce(MPI_IN_PLACE, &values[done], count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD),
              "MPI_Allreduce");
      }
    });
  }

  void start_broadcast(std::span<std::byte> bytes) override {
    start([bytes] {
      for (std::size_t done = 0; done < bytes.size(); done += max_count) {
        const auto count = static_cast<int>(std::min(max_count, bytes.size() - done));
        check(MPI_Bcast(&bytes[done], count, MPI_BYTE, 0, MPI_COMM_WORLD), "MPI_Bcast");
      }
    });
  }

  void wait() override {
    std::unique_lock lock(queue_->mutex);
    const auto finished = [this] { return queue_->failure || queue_->calls.empty(); };
    if (!queue_->changed.wait_for(lock, timeout_, finished)) throw peers_timed_out("MPI", timeout_);
    if (queue_->failure) std::rethrow_exception(queue_->failure);
  }

  void leave() override {
    start([] { check(MPI_Finalize(), "MPI_Finalize"); });
    wait();
  }

private:
  void start(std::function<void()> call) {
    const std::lock_guard lock(queue_->mutex);
    queue_->calls.push_back(std::move(call));
    queue_->changed.notify_all();
  }

  Seconds timeout_;
  std::shared_ptr<CallQueue> queue_ = std::make_shared<CallQueue>();
};

}  // namespace

std::unique_ptr<World> join_world(Seconds timeout) {
  return std::make_unique<MpiWorld>(timeout);
}

}  // namespace clusterctl::trainer
