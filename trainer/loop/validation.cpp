#include "trainer/loop/validation.hpp"

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "trainer/data/samples.hpp"
#include "trainer/loop/stop_signal.hpp"

namespace clusterctl::trainer {
namespace {

struct Sums {
  double images = 0;
  double top1 = 0;
  double top5 = 0;
  double loss = 0;
  std::int64_t bad_images = 0;
  bool stopped = false;

  void add(const Sums& other) {
    images += other.images;
    top1 += other.top1;
    top5 += other.top5;
    loss += other.loss;
    bad_images += other.bad_images;
    stopped |= other.stopped;
  }
};

Sums score(Network& network, const Batch& batch) {
  const at::Tensor logits = network.forward(batch.images, Pass::evaluate).to(at::kFloat);
  const at::Tensor labels = batch.labels.unsqueeze(1);
  const at::Tensor best_five = std::get<1>(logits.topk(std::min<std::int64_t>(5, logits.size(1))));
  const at::Tensor loss =
      at::cross_entropy_loss(logits, batch.labels, /*weight=*/{}, at::Reduction::Sum, no_label);
  const at::Tensor sums = at::stack({labels.ne(no_label).sum(at::kFloat),
                                     logits.argmax(1, /*keepdim=*/true).eq(labels).sum(at::kFloat),
                                     best_five.eq(labels).sum(at::kFloat), loss})
                              .cpu();
  const float* sum = sums.const_data_ptr<float>();
  return {sum[0], sum[1], sum[2], sum[3], batch.bad_images};
}

}  // namespace

std::optional<Accuracy> validate(Network& network, BatchSource& batches, std::int64_t batch_count,
                                 World& world) {
  // Meeting now and then keeps a fast rank from timing out on a slow one.
  constexpr std::int64_t batches_between_meetings = 16;
  const c10::NoGradGuard no_grad;
  Sums all;
  for (std::int64_t done = 0; done < batch_count;) {
    Sums own;
    const std::int64_t end = std::min(done + batches_between_meetings, batch_count);
    for (; done < end && !stop_was_asked(); ++done) own.add(score(network, batches.next()));
    own.stopped = done < end;
    for (const Sums& sums : world.from_each_rank(own)) all.add(sums);
    if (all.stopped) return std::nullopt;
  }
  const double images = std::max(1.0, all.images);
  return Accuracy{.top1 = all.top1 / images,
                  .top5 = all.top5 / images,
                  .loss = all.loss / images,
                  .images = std::llround(all.images),
                  .bad_images = all.bad_images};
}

}  // namespace clusterctl::trainer
