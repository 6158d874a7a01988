#include "trainer/data/loader.hpp"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "common/text/error.hpp"

namespace clusterctl::trainer {
namespace {

constexpr int batches_ahead = 2;

struct Order {
  std::int64_t number = 0;
  Batch batch;
  std::int64_t unclaimed = 0;  // Places that no thread has begun.
  std::int64_t unfinished = 0;
};

}  // namespace

// Shared with the threads, which outlive the loader if a read hangs.
struct Loader::Queue {
  Samples samples;
  std::mutex mutex;
  std::condition_variable work_added;
  std::condition_variable work_done;
  std::list<Order> orders;
  std::exception_ptr failure;
  bool closed = false;

  bool first_is_ready() const { return !orders.empty() && orders.front().unfinished == 0; }

  void serve() {
    std::unique_lock lock(mutex);
    while (!closed && !failure) {
      const auto order =
          std::ranges::find_if(orders, [](const Order& one) { return one.unclaimed > 0; });
      if (order == orders.end()) {
        work_added.wait(lock);
        continue;
      }
      const std::int64_t place = order->batch.labels.size(0) - order->unclaimed--;
      lock.unlock();
      try {
        const bool was_bad = fill(*order, place);
        lock.lock();
        order->batch.bad_images += was_bad ? 1 : 0;
        if (--order->unfinished > 0) continue;
      } catch (...) {
        lock.lock();
        failure = std::current_exception();
      }
      work_done.notify_one();
    }
  }

  bool fill(const Order& order, std::int64_t place) const {
    const auto bytes = static_cast<std::size_t>(order.batch.images.stride(0));
    const Sample sample = samples.read(
        order.number, place, {order.batch.images.data_ptr<std::uint8_t>() + bytes * place, bytes});
    order.batch.labels.data_ptr<std::int64_t>()[place] = sample.label;
    return sample.was_bad;
  }
};

Loader::Loader(Samples samples, const BatchSpec& spec, LoaderSettings settings)
    : spec_(spec),
      settings_(settings),
      queue_(std::make_shared<Queue>()),
      next_batch_(samples.first_batch) {
  queue_->samples = std::move(samples);
  for (int batch = 0; batch < batches_ahead; ++batch) plan_batch();
  for (int thread = 0; thread < settings.threads; ++thread) {
    threads_.emplace_back([queue = queue_] { queue->serve(); });
  }
}

Loader::~Loader() {
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->closed = true;
  }
  queue_->work_added.notify_all();
  for (std::thread& thread : threads_) stuck_ ? thread.detach() : thread.join();
}

// LibTorch caches pinned memory, and hands a block out again only once its copy has ended.
void Loader::plan_batch() {
  if (next_batch_ >= queue_->samples.end_batch) return;
  const auto memory = at::TensorOptions().pinned_memory(!spec_.device.is_cpu());
  const std::int64_t count = spec_.batch_size;
  Batch batch{.images = at::empty({count, spec_.image_size, spec_.image_size * colours},
                                  memory.dtype(at::kByte)),
              .labels = at::empty({count}, memory.dtype(at::kLong))};
  const std::lock_guard lock(queue_->mutex);
  queue_->orders.push_back({next_batch_++, std::move(batch), count, count});
  queue_->work_added.notify_all();
}

Batch Loader::take() {
  std::unique_lock lock(queue_->mutex);
  stuck_ = !queue_->work_done.wait_for(
      lock, settings_.patience, [this] { return queue_->failure || queue_->first_is_ready(); });
  if (queue_->failure) std::rethrow_exception(queue_->failure);
  if (stuck_) {
    throw Error("reading a batch of images took more than " +
                    std::to_string(std::lround(settings_.patience.count())) + " s",
                "look for a hung mount on this host; if it is only slow, raise "
                "--collective-timeout");
  }
  Batch batch = std::move(queue_->orders.front().batch);
  queue_->orders.pop_front();
  lock.unlock();
  plan_batch();
  return batch;
}

bool Loader::has_ready() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->first_is_ready();
}

}  // namespace clusterctl::trainer
