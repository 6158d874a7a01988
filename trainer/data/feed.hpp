#pragma once

#include <c10/core/Event.h>
#include <c10/core/Stream.h>

#include <optional>

#include "trainer/data/loader.hpp"

namespace clusterctl::trainer {

// Brings a loader's batches to the device, and normalises them there as torchvision's models
// expect. To a GPU they travel as bytes on a stream of their own, one step ahead of their use.
class Feed final : public BatchSource {
public:
  Feed(Samples samples, const BatchSpec& spec, LoaderSettings settings);

  Batch next() override;
  // Whether the batch after that one is on the GPU already.
  bool next_has_arrived() const { return ahead_ && ahead_->arrived.query(); }

private:
  struct InFlight {
    Batch batch;
    c10::Event arrived;
  };

  InFlight start_copy();
  Batch take_on_gpu();
  at::Tensor normalised(const at::Tensor& bytes) const;

  BatchSpec spec_;
  Loader loader_;
  at::Tensor gain_;
  at::Tensor offset_;
  std::optional<c10::Stream> copy_stream_;
  std::optional<InFlight> ahead_;
};

}  // namespace clusterctl::trainer
