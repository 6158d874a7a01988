#include "trainer/loop/tensor_memory.hpp"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <new>
#include <utility>

namespace clusterctl::trainer {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t smallest_pooled_bytes = 32 * page_bytes;  // Malloc keeps smaller ones itself.
constexpr std::size_t min_growth_bytes = std::size_t{32} << 20U;

// Pages that are cut to size and joined again, so that what one layer frees can serve any other.
class PagePool {
public:
  std::byte* take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    auto best = smallest_that_fits(bytes);
    if (best == free_.end()) {
      grow(std::max(bytes, min_growth_bytes));
      best = smallest_that_fits(bytes);
    }
    // From the top, because the kernel maps downward: the rest then joins the next growth.
    std::byte* taken = best->first + (best->second -= bytes);
    if (best->second == 0) free_.erase(best);
    return taken;
  }

  void give(std::byte* start, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    add_free(start, bytes);
  }

  void unmap_free_pages() {
    const std::lock_guard lock(mutex_);
    for (const auto& [start, bytes] : std::exchange(free_, {})) {
      munmap(start, bytes);
      mapped_ -= bytes;
    }
  }

  std::size_t mapped() const { return mapped_; }

private:
  using Ranges = std::map<std::byte*, std::size_t>;

  Ranges::iterator smallest_that_fits(std::size_t bytes) {
    auto best = free_.end();
    for (auto range = free_.begin(); range != free_.end(); ++range) {
      if (range->second >= bytes && (best == free_.end() || range->second < best->second))
        best = range;
    }
    return best;
  }

  void grow(std::size_t bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    madvise(pages, bytes, MADV_HUGEPAGE);  // Fewer faults and TLB misses, where it is allowed.
    mapped_ += bytes;
    add_free(static_cast<std::byte*>(pages), bytes);
  }

  void add_free(std::byte* start, std::size_t bytes) {
    if (const auto above = free_.extract(start + bytes)) bytes += above.mapped();
    const auto added = free_.emplace(start, bytes).first;
    if (added == free_.begin()) return;
    if (const auto below = std::prev(added); below->first + below->second == start) {
      below->second += bytes;
      free_.erase(added);
    }
  }

  std::mutex mutex_;
  Ranges free_;
  std::atomic<std::size_t> mapped_ = 0;
};

// Precedes a tensor's data, and gives it the alignment that LibTorch expects.
struct alignas(64) Block {
  std::size_t bytes;  // This header included.
};

class ReusingAllocator final : public c10::Allocator {
public:
  // Never destroyed, because tensors may outlive any static object.
  static ReusingAllocator& instance() {
    static auto* const allocator = new ReusingAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = bytes == 0 ? nullptr : take(bytes + sizeof(Block)) + 1;
    if (const std::size_t now = held(); now > peak_) peak_ = now;
    return {data, data, &release, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* destination, const void* source, std::size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

  std::size_t peak_during(const std::function<void()>& work) {
    pool_.unmap_free_pages();
    const std::size_t before = peak_ = held();
    work();
    pool_.unmap_free_pages();
    return peak_ - before;
  }

private:
  std::size_t held() const { return pool_.mapped() + small_bytes_; }

  Block* take(std::size_t bytes) {
    if (bytes < smallest_pooled_bytes) {
      small_bytes_ += bytes;
      return new (::operator new(bytes, std::align_val_t{alignof(Block)})) Block{bytes};
    }
    bytes = (bytes + page_bytes - 1) / page_bytes * page_bytes;
    return new (pool_.take(bytes)) Block{bytes};
  }

  static void release(void* data) {
    if (data == nullptr) return;
    Block* block = static_cast<Block*>(data) - 1;
    if (block->bytes < smallest_pooled_bytes) {
      instance().small_bytes_ -= block->bytes;
      ::operator delete(block, std::align_val_t{alignof(Block)});
    } else {
      instance().pool_.give(reinterpret_cast<std::byte*>(block), block->bytes);
    }
  }

  PagePool pool_;
  std::atomic<std::size_t> small_bytes_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

}  // namespace

void reuse_freed_tensor_memory() {
  c10::SetCPUAllocator(&ReusingAllocator::instance(), /*priority=*/1);
}

std::size_t peak_tensor_bytes(const std::function<void()>& work) {
  return ReusingAllocator::instance().peak_during(work);
}

}  // namespace clusterctl::trainer
