#include "trainer/data/feed.hpp"

#include <ATen/ops/tensor.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <utility>

namespace clusterctl::trainer {

Feed::Feed(Samples samples, const BatchSpec& spec, LoaderSettings settings)
    : spec_(spec), loader_(std::move(samples), spec, settings) {
  // ImageNet's. Repeated for a whole row, they let the arithmetic run in wide vectors.
  const at::Tensor mean = at::tensor({0.485F, 0.456F, 0.406F}).repeat({spec.image_size});
  const at::Tensor deviation = at::tensor({0.229F, 0.224F, 0.225F}).repeat({spec.image_size});
  gain_ = deviation.mul(255).reciprocal().to(spec.device);
  offset_ = mean.div(deviation).neg().to(spec.device);
  if (!spec.device.is_cpu()) {
    copy_stream_ =
        c10::impl::VirtualGuardImpl(spec.device.type()).getStreamFromGlobalPool(spec.device);
  }
}

Batch Feed::next() {
  Batch batch = copy_stream_ ? take_on_gpu() : loader_.take();
  batch.images = normalised(batch.images);
  return batch;
}

Feed::InFlight Feed::start_copy() {
  InFlight flight{loader_.take(), c10::Event(spec_.device.type())};
  const c10::StreamGuard on_copy_stream(*copy_stream_);
  for (at::Tensor* tensor : {&flight.batch.images, &flight.batch.labels}) {
    *tensor = tensor->to(spec_.device, tensor->scalar_type(), /*non_blocking=*/true);
  }
  flight.arrived.record(*copy_stream_);
  return flight;
}

Batch Feed::take_on_gpu() {
  const InFlight flight = ahead_ ? std::move(*ahead_) : start_copy();
  ahead_.reset();
  // Waiting for the loader here would leave the GPU idle beside a batch that is ready.
  if (loader_.has_ready()) ahead_ = start_copy();

  const c10::Stream compute =
      c10::impl::VirtualGuardImpl(spec_.device.type()).getStream(spec_.device);
  flight.arrived.block(compute);
  // Otherwise the next copy could reuse their memory while kernels still read it.
  flight.batch.images.record_stream(compute);
  flight.batch.labels.record_stream(compute);
  return flight.batch;
}

at::Tensor Feed::normalised(const at::Tensor& bytes) const {
  const at::Tensor rows = bytes.to(at::kFloat).mul_(gain_).add_(offset_).to(spec_.type);
  return rows.view({-1, spec_.image_size, spec_.image_size, colours}).permute({0, 3, 1, 2});
}

}  // namespace clusterctl::trainer
