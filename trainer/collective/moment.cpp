#include "trainer/collective/moment.hpp"

#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace clusterctl::trainer {

Moment Moment::on(c10::Device device, std::optional<c10::Stream> stream) {
  Moment moment;
  if (device.is_cpu()) return moment;
  // LibTorch's own default would switch timing off.
  moment.on_gpu_ = std::make_shared<c10::Event>(device.type(), c10::EventFlag::BACKEND_DEFAULT);
  moment.on_gpu_->record(stream ? *stream
                                : c10::impl::VirtualGuardImpl(device.type()).getStream(device));
  return moment;
}

bool Moment::has_passed() const {
  return !on_gpu_ || on_gpu_->query();
}

double Moment::seconds_since(const Moment& earlier) const {
  if (!on_gpu_ || !earlier.on_gpu_) {
    return std::chrono::duration<double>(on_host_ - earlier.on_host_).count();
  }
  earlier.on_gpu_->synchronize();
  on_gpu_->synchronize();
  return earlier.on_gpu_->elapsedTime(*on_gpu_) / 1000;
}

}  // namespace clusterctl::trainer
