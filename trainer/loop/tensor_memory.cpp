#include "trainer/loop/tensor_memory.hpp"

#include <c10/core/CPUAllocator.h>
#include <sys/mman.h>

#include <atomic>
#include <map>
#include <mutex>
#include <new>
#include <utility>

namespace clusterctl::trainer {
namespace {

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t smallest_kept_bytes = 32 * page_bytes;  // Malloc keeps smaller blocks itself.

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
    return {data, data, &release, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return &release; }

  void copy_data(void* destination, const void* source, std::size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

  std::size_t peak_during(const std::function<void()>& work) {
    give_back_kept();
    const std::size_t before = peak_ = held_.load();
    work();
    give_back_kept();
    return peak_ - before;
  }

private:
  void hold(std::size_t bytes) {
    if (const std::size_t now = held_ += bytes; now > peak_) peak_ = now;
  }

  void give_back_kept() {
    const std::lock_guard lock(mutex_);
    for (const auto& [bytes, block] : std::exchange(kept_, {})) {
      munmap(block, bytes);
      held_ -= bytes;
    }
  }

  Block* take(std::size_t bytes) {
    if (bytes < smallest_kept_bytes) {
      hold(bytes);
      return new (::operator new(bytes, std::align_val_t{alignof(Block)})) Block{bytes};
    }
    if (Block* kept = take_kept(bytes)) return kept;
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    madvise(pages, bytes, MADV_HUGEPAGE);  // Fewer faults and TLB misses, where it is allowed.
    hold(bytes);
    return new (pages) Block{bytes};
  }

  // Of the smallest that fit, the block freed last: it may still be in the processor's cache.
  Block* take_kept(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto fit = kept_.lower_bound(bytes);
    if (fit == kept_.end() || fit->first > bytes + bytes / 4) return nullptr;
    return kept_.extract(std::prev(kept_.upper_bound(fit->first))).mapped();
  }

  static void release(void* data) {
    if (data == nullptr) return;
    Block* block = static_cast<Block*>(data) - 1;
    ReusingAllocator& self = instance();
    if (block->bytes < smallest_kept_bytes) {
      self.held_ -= block->bytes;
      ::operator delete(block, std::align_val_t{alignof(Block)});
      return;
    }
    const std::lock_guard lock(self.mutex_);
    self.kept_.emplace(block->bytes, block);
  }

  std::atomic<std::size_t> held_ = 0;
  std::atomic<std::size_t> peak_ = 0;
  std::mutex mutex_;
  std::multimap<std::size_t, Block*> kept_;
};

}  // namespace

void reuse_freed_tensor_memory() {
  c10::SetCPUAllocator(&ReusingAllocator::instance(), /*priority=*/1);
}

std::size_t peak_tensor_bytes(const std::function<void()>& work) {
  return ReusingAllocator::instance().peak_during(work);
}

}  // namespace clusterctl::trainer
