#include "trainer/loop/steps.hpp"

#include <algorithm>
#include <iostream>
#include <limits>

#include "trainer/collective/pulse.hpp"
#include "trainer/data/feed.hpp"
#include "trainer/loop/environment.hpp"
#include "trainer/loop/guards.hpp"
#include "trainer/loop/pace.hpp"
#include "trainer/loop/step_budget.hpp"
#include "trainer/loop/stop_signal.hpp"
#include "trainer/loop/tracer.hpp"
#include "trainer/loop/validation.hpp"
#include "trainer/optim/loss_scale.hpp"

namespace clusterctl::trainer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t default_steps_between_checkpoints = 1000;
constexpr std::chrono::minutes default_time_between_checkpoints{10};

Pace pace_of(const Run& run) {
  const Sharding sharding{run.data != nullptr ? run.data->train().size() : 0, run.batch.batch_size,
                          run.world.size(), run.world.rank()};
  return (run.data != nullptr ? Pace::of_images : Pace::of_synthetic)(sharding,
                                                                      run.options.passes_per_step);
}

class Loop {
public:
  Loop(const Run& run, const Position& saved)
      : run_(run),
        options_(run.options),
        pace_(pace_of(run)),
        position_(pace_.adopt(saved)),
        budget_(options_.length, 1 / pace_.steps_per_epoch(), position_),
        schedule_{.peak_rate = options_.peak_rate.value_or(
                      default_peak_rate(pace_.step_images(), options_.larc_eta.has_value())),
                  .warmup_rate = options_.warmup_rate,
                  .warmup_epochs = options_.warmup_epochs,
                  .decay = options_.decay},
        scale_{options_.loss_scale.value_or(LossScale::dynamic_start)},
        divergence_(!options_.loss_scale, speaks()) {
    if (!options_.loss_scale && position_.step > 0) scale_ = {saved.loss_scale, saved.good_steps};
    if (speaks()) {
      reporter_.emplace(ReportSettings{.images_per_step = pace_.step_images(),
                                       .every_steps = options_.display_every,
                                       .metrics_file = options_.metrics_file,
                                       .start = position_},
                        std::cout);
    }
  }

  Ending run() {
    announce_start();
    const std::unique_ptr<BatchSource> batches = training_batches();
    if (options_.timeline) tracer_.emplace(run_.world, run_.batch.device, *options_.log_folder);
    listen_for_stop();
    if (validation_is_due()) {  // The run was stopped in the middle of it.
      StepResult result = result_now();
      close_step(result, false);
    }
    while (!at_end() && !stopping_) take_step(*batches);

    if (tracer_) tracer_->finish();
    const int copies = run_.saver != nullptr ? run_.saver->finish() : 0;
    if (failure_) throw Failure(*failure_);
    if (!stopping_) return Ending::finished;
    if (speaks()) {
      say("stopped at step " + std::to_string(position_.step) +
          (copies == 0 ? ""
                       : "; its checkpoint is on " + std::to_string(copies) +
                             (copies == 1 ? " host" : " hosts")));
    }
    return Ending::stopped;
  }

private:
  bool speaks() const { return run_.world.rank() == 0; }
  bool at_end() const { return position_.step >= budget_.total(); }

  void announce_start() const {
    if (!speaks() || position_.step == 0) return;
    say("resuming from the checkpoint of step " + std::to_string(position_.step));
    if (at_end())
      say("the run is complete; ask for more --epochs, or start afresh with --clear-log");
  }

  LoaderSettings loader_settings() const {
    constexpr int most_default_threads = 32;
    return {options_.data_threads.value_or(std::min(threads_per_rank(), most_default_threads)),
            Seconds(options_.collective_timeout_seconds)};
  }

  std::unique_ptr<BatchSource> training_batches() const {
    if (run_.data == nullptr) {
      // The weights were drawn from the seed itself.
      return make_synthetic_batches(run_.batch, options_.classes,
                                    options_.seed + 1 + run_.world.rank());
    }
    const TrainingOrder order{pace_.sharding(),
                              std::llround(pace_.steps_per_epoch()) * options_.passes_per_step,
                              options_.seed, options_.shuffle};
    Samples samples = training_samples(run_.data->train(), run_.data->treatment(), order,
                                       run_.data->bad_image_sink());
    samples.first_batch = pace_.data_steps_at(position_.step) * options_.passes_per_step;
    return std::make_unique<Feed>(std::move(samples), run_.batch, loader_settings());
  }

  void take_step(BatchSource& batches) {
    // The rate starts to decay once the end is known.
    const double total_epochs = budget_.settled() ? pace_.epoch_at(budget_.total())
                                                  : std::numeric_limits<double>::infinity();
    const bool overdue = !options_.checkpoint_every &&
                         Clock::now() - last_checkpoint_ > default_time_between_checkpoints;
    const StepOrder order{.step = position_.step + 1,
                          .rate = schedule_.rate_at(pace_.epoch_at(position_.step), total_epochs),
                          .loss_scale = scale_.factor,
                          .wants_stop = stop_was_asked(),
                          .wants_checkpoint = overdue,
                          .timeline = tracer_ ? tracer_->timeline_for_next_step() : nullptr};
    const StepOutcome outcome = run_.replica.step(batches, order);
    ++position_.step;
    spent_ += outcome.seconds;
    note_step(outcome.seconds.data + outcome.seconds.compute);
    if (!options_.loss_scale) scale_.adapt(outcome.overflowed);
    if (!budget_.settled()) {
      budget_.observe(position_.step, run_.world.from_rank_zero(spent_.total()));
    }
    stopping_ = outcome.must_stop && !at_end();
    count_bad_images(outcome.bad_images);

    StepResult result = result_now();
    result.loss = outcome.loss;
    result.rate = order.rate;
    result.loss_scale = order.loss_scale;
    if (!std::isfinite(outcome.loss) && reporter_) reporter_->record(result);
    divergence_.check(result, outcome.overflowed);
    close_step(result, outcome.must_checkpoint);
  }

  StepResult result_now() const {
    return {.step = position_.step,
            .total_steps = budget_.total(),
            .epoch = pace_.epoch_at(position_.step),
            .spent = spent_};
  }

  // Validates, reports and saves, as far as each is due.
  void close_step(StepResult& result, bool wants_checkpoint) {
    if (!stopping_ && validation_is_due()) result.accuracy = run_validation();
    const bool is_best = result.accuracy && result.accuracy->top1 > position_.best_top1;
    if (is_best) position_.best_top1 = result.accuracy->top1;
    result.is_best = is_best;
    result.is_last = stopping_ || at_end();
    if (reporter_) reporter_->record(result);

    const std::int64_t every =
        options_.checkpoint_every.value_or(default_steps_between_checkpoints);
    if (is_best || result.is_last || wants_checkpoint || position_.step % every == 0 ||
        pace_.ends_epoch(position_.step)) {
      save_checkpoint(is_best, is_best || result.is_last);
    }
  }

  void count_bad_images(std::int64_t count) {
    if (run_.data == nullptr) return;
    bad_in_epoch_ += count;
    read_in_epoch_ += pace_.step_images();
    give_up_if(too_many_bad(bad_in_epoch_, read_in_epoch_, pace_.sharding().images,
                            options_.most_bad_percent));
    if (pace_.ends_epoch(position_.step)) bad_in_epoch_ = read_in_epoch_ = 0;
  }

  // With a checkpoint first, since the weights are still good.
  void give_up_if(const std::optional<Failure>& failure) {
    if (!failure) return;
    failure_ = failure;
    stopping_ = true;
  }

  bool validation_is_due() const {
    return run_.data != nullptr && run_.data->validation().size() > 0 &&
           options_.validate_every > 0 && position_.step > position_.validated_step &&
           (at_end() || pace_.ends_epoch(position_.step, options_.validate_every));
  }

  std::optional<Accuracy> run_validation() {
    const ImageIndex& index = run_.data->validation();
    const int ranks = run_.world.size();
    BatchSpec spec = run_.batch;
    spec.batch_size = std::min(spec.batch_size, (index.size() - 1) / ranks + 1);
    const Sharding sharding{index.size(), spec.batch_size, ranks, run_.world.rank()};
    Feed batches(
        validation_samples(index, run_.data->treatment(), sharding, run_.data->bad_image_sink()),
        spec, loader_settings());
    run_.replica.adopt_statistics();
    const auto accuracy = validate(run_.replica.network(), batches, sharding.batches(), run_.world);
    stopping_ = !accuracy;
    if (accuracy) {
      give_up_if(too_many_bad(accuracy->bad_images, index.size(), index.size(),
                              options_.most_bad_percent));
    }
    if (stopping_) return std::nullopt;
    position_.validated_step = position_.step;
    position_.top1 = accuracy->top1;
    position_.top5 = accuracy->top5;
    return accuracy;
  }

  void save_checkpoint(bool is_best, bool needed) {
    last_checkpoint_ = Clock::now();
    if (run_.saver == nullptr) return;
    position_.epoch = pace_.epoch_at(position_.step);
    position_.total_steps = budget_.settled() ? budget_.total() : 0;
    position_.loss_scale = scale_.factor;
    position_.good_steps = scale_.good_steps;
    // Only a folder that the user named can be trained on from once the run is complete.
    const bool may_continue = stopping_ || !at_end() || options_.log_folder_is_named;
    run_.replica.adopt_statistics();
    run_.saver->start(position_.step, needed, [&] {
      Snapshot snapshot = run_.replica.snapshot(position_, may_continue);
      snapshot.is_best = is_best;
      return snapshot;
    });
    const Seconds stall = Clock::now() - last_checkpoint_;
    spent_.checkpoint += stall.count();
  }

  const Run& run_;
  const Options& options_;
  Pace pace_;
  Position position_;
  StepBudget budget_;
  Schedule schedule_;
  LossScale scale_;
  DivergenceGuard divergence_;
  std::optional<Reporter> reporter_;
  std::optional<Tracer> tracer_;
  TimeSplit spent_;
  Clock::time_point last_checkpoint_ = Clock::now();
  std::int64_t bad_in_epoch_ = 0;
  std::int64_t read_in_epoch_ = 0;
  bool stopping_ = false;
  std::optional<Failure> failure_;
};

}  // namespace

Ending run_steps(const Run& run, Position position) {
  return Loop(run, position).run();
}

}  // namespace clusterctl::trainer
