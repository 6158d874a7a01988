#include "trainer/data/loader.hpp"

#include <ATen/ops/empty.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "common/text/error.hpp"

namespace clusterctl::trainer {
namespace {

constexpr std::int64_t fewest_batches_ahead = 3;

struct BatchRequest {
  std::int64_t number = 0;
  Batch batch;
  std::int64_t unclaimed = 0;  // Places that no thread has begun.
  std::int64_t unfinished = 0;
  std::int64_t blocked = 0;  // Places whose thread slept, as it does for a disk or a file server.
};

std::int64_t times_slept() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

// Shared with the threads, which outlive the loader if a read hangs.
struct Loader::Queue {
  Samples samples;
  std::mutex mutex;
  std::condition_variable work_added;
  std::condition_variable work_done;
  std::list<BatchRequest> requests;
  std::exception_ptr failure;
  bool closed = false;

  bool first_is_ready() const { return !requests.empty() && requests.front().unfinished == 0; }

  void serve() {
    std::unique_lock lock(mutex);
    while (!closed && !failure) {
      const auto request =
          std::ranges::find_if(requests, [](const BatchRequest& one) { return one.unclaimed > 0; });
      if (request == requests.end()) {
        work_added.wait(lock);
        continue;
      }
      const std::int64_t place = request->batch.labels.size(0) - request->unclaimed--;
      lock.unlock();
      try {
        const std::int64_t slept = times_slept();
        const bool was_bad = fill(*request, place);
        const bool was_blocked = times_slept() > slept;
        lock.lock();
        request->blocked += was_blocked ? 1 : 0;
        request->batch.bad_images += was_bad ? 1 : 0;
        if (--request->unfinished > 0) continue;
      } catch (...) {
        lock.lock();
        failure = std::current_exception();
      }
      work_done.notify_one();
    }
  }

  bool fill(const BatchRequest& request, std::int64_t place) const {
    const auto bytes = static_cast<std::size_t>(request.batch.images.stride(0));
    const Sample sample =
        samples.read(request.number, place,
                     {request.batch.images.data_ptr<std::uint8_t>() + bytes * place, bytes});
    request.batch.labels.data_ptr<std::int64_t>()[place] = sample.label;
    return sample.was_bad;
  }
};

Loader::Loader(Samples samples, const BatchSpec& spec, LoaderSettings settings)
    : spec_(spec),
      settings_(settings),
      queue_(std::make_shared<Queue>()),
      next_batch_(samples.first_batch),
      taken_(samples.first_batch) {
  queue_->samples = std::move(samples);
  add_threads(settings.threads);
  plan_batches();
}

void Loader::add_threads(int total) {
  while (std::ssize(threads_) < total) threads_.emplace_back([queue = queue_] { queue->serve(); });
}

Loader::~Loader() {
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->closed = true;
  }
  queue_->work_added.notify_all();
  for (std::thread& thread : threads_) stuck_ ? thread.detach() : thread.join();
}

// Enough that every thread has a place to fill, also while the first batch awaits its slowest.
void Loader::plan_batches() {
  const std::int64_t ahead =
      std::max(fewest_batches_ahead, 2 * std::ssize(threads_) / spec_.batch_size);
  while (next_batch_ - taken_ < ahead && next_batch_ < queue_->samples.end_batch) plan_batch();
}

// LibTorch caches pinned memory, and hands a block out again only once its copy has ended.
void Loader::plan_batch() {
  const auto memory = at::TensorOptions().pinned_memory(!spec_.device.is_cpu());
  const std::int64_t count = spec_.batch_size;
  Batch batch{.images = at::empty({count, spec_.image_size, spec_.image_size * colours},
                                  memory.dtype(at::kByte)),
              .labels = at::empty({count}, memory.dtype(at::kLong))};
  const std::lock_guard lock(queue_->mutex);
  queue_->requests.push_back({next_batch_++, std::move(batch), count, count});
  queue_->work_added.notify_all();
}

Batch Loader::take() {
  std::unique_lock lock(queue_->mutex);
  const bool is_late = !queue_->first_is_ready();
  stuck_ = !queue_->work_done.wait_for(
      lock, settings_.wait_limit, [this] { return queue_->failure || queue_->first_is_ready(); });
  if (queue_->failure) std::rethrow_exception(queue_->failure);
  if (stuck_) {
    throw Error("reading a batch of images took more than " +
                    std::to_string(std::lround(settings_.wait_limit.count())) + " s",
                "look for a hung mount on this host; if it is only slow, raise "
                "--collective-timeout");
  }
  BatchRequest request = std::move(queue_->requests.front());
  queue_->requests.pop_front();
  lock.unlock();
  ++taken_;
  if (is_late && 2 * request.blocked > spec_.batch_size) {
    add_threads(std::min(2 * static_cast<int>(threads_.size()), settings_.max_threads));
  }
  plan_batches();
  return std::move(request.batch);
}

bool Loader::has_ready() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->first_is_ready();
}

}  // namespace clusterctl::trainer
