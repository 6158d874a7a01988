#include "trainer/loop/steps.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <limits>
#include <sstream>

#include "trainer/collective/progress.hpp"
#include "trainer/data/feed.hpp"
#include "trainer/loop/environment.hpp"
#include "trainer/loop/guards.hpp"
#include "trainer/loop/pace.hpp"
#include "trainer/loop/step_budget.hpp"
#include "trainer/loop/stop_signal.hpp"
#include "trainer/loop/tracer.hpp"
#include "trainer/loop/validation.hpp"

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
        saved_step_images_(saved.step_images),
        pace_(pace_of(run)),
        position_(pace_.adopt(saved)),
        budget_(options_.length, 1 / pace_.steps_per_epoch(), position_),
        schedule_{.peak_rate = options_.peak_rate.value_or(
                      default_peak_rate(pace_.step_images(), options_.larc_eta.has_value())),
                  .warmup_rate = options_.warmup_rate,
                  .warmup_epochs = options_.warmup_epochs,
                  .decay = options_.decay},
        divergence_(!options_.loss_scale, speaks()) {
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
      close_step(result);
    }
    while (!at_end() && !stopping_) take_steps(*batches);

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
    if (saved_step_images_ != pace_.step_images()) say(describe_new_pace());
    if (at_end())
      say("the run is complete; ask for more --epochs, or start from scratch with --clear-log");
  }

  std::string describe_new_pace() const {
    std::ostringstream line;
    line << "a step now has " << pace_.step_images() << " images in place of " << saved_step_images_
         << " (" << run_.batch.batch_size << " a rank), and the run goes on at epoch "
         << std::setprecision(4) << pace_.epoch_at(position_.step) << "; the peak rate ";
    const double before = options_.peak_rate.value_or(
        default_peak_rate(saved_step_images_, options_.larc_eta.has_value()));
    if (before == schedule_.peak_rate) {
      line << "stays " << before << (options_.peak_rate ? ", as --lr says" : "");
    } else {
      line << "follows the batch, from " << before << " to " << schedule_.peak_rate;
    }
    return line.str();
  }

  LoaderSettings loader_settings() const {
    constexpr int max_decoders = 32;
    constexpr int max_readers = 64;
    // Beside a GPU the cores have nothing else to do, and most have two hardware threads.
    const int decoders =
        std::min(threads_per_rank() * (run_.batch.device.is_cpu() ? 1 : 2), max_decoders);
    // A step's exchanges may be queued meanwhile, and their deadline would blame the peers.
    const double wait_limit = options_.collective_timeout_seconds * (options_.runs_ahead ? 0.9 : 1);
    return {.threads = options_.data_threads.value_or(decoders),
            .wait_limit = Seconds(wait_limit),
            .max_threads = options_.data_threads.value_or(max_readers)};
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

  // Goes on until a step whose weights are needed. When the host runs ahead, it hears of each other
  // step only once the next is queued, so a vote takes effect one step later, on every rank alike.
  void take_steps(BatchSource& batches) {
    QueuedStep step = queue(batches, position_.step + 1);
    while (options_.runs_ahead && !must_pause_after(step.request.step)) {
      QueuedStep next = queue(batches, step.request.step + 1);
      const StepResult result = await(std::exchange(step, std::move(next)));
      if (reporter_) reporter_->record(result);
    }
    StepResult result = await(step);
    stopping_ &= failure_ || !at_end();
    close_step(result);
  }

  bool must_pause_after(std::int64_t step) const {
    return stopping_ || checkpoint_is_asked_ || !budget_.settled() || step >= budget_.total() ||
           checkpoint_falls_on(step) || (tracer_ && tracer_->is_full());
  }

  QueuedStep queue(BatchSource& batches, std::int64_t step) {
    // The rate starts to decay once the end is known.
    const double total_epochs = budget_.settled() ? pace_.epoch_at(budget_.total())
                                                  : std::numeric_limits<double>::infinity();
    const bool overdue = !options_.checkpoint_every &&
                         Clock::now() - last_checkpoint_ > default_time_between_checkpoints;
    return run_.replica.queue_step(
        batches, {.step = step,
                  .rate = schedule_.rate_at(pace_.epoch_at(step - 1), total_epochs),
                  .wants_stop = stop_was_asked(),
                  .wants_checkpoint = overdue,
                  .timeline = tracer_ ? tracer_->timeline_for_next_step() : nullptr});
  }

  StepResult await(const QueuedStep& step) {
    const StepOutcome outcome = run_.replica.await(step);
    position_.step = step.request.step;
    spent_ += outcome.seconds;
    note_step(outcome.seconds.data + outcome.seconds.compute);
    if (!budget_.settled()) {
      budget_.observe(position_.step, run_.world.from_rank_zero(spent_.total()));
    }
    stopping_ |= outcome.must_stop;
    checkpoint_is_asked_ |= outcome.must_checkpoint;
    count_bad_images(outcome.bad_images);

    StepResult result = result_now();
    result.loss = outcome.loss;
    result.rate = step.request.rate;
    result.loss_scale = outcome.loss_scale;
    if (!std::isfinite(outcome.loss) && reporter_) reporter_->record(result);
    divergence_.check(result, outcome.overflowed);
    return result;
  }

  StepResult result_now() const {
    return {.step = position_.step,
            .total_steps = budget_.total(),
            .epoch = pace_.epoch_at(position_.step),
            .spent = spent_};
  }

  // Validates, reports and saves, as far as each is due.
  void close_step(StepResult& result) {
    if (!stopping_ && validation_is_due()) result.accuracy = run_validation();
    const bool is_best = result.accuracy && result.accuracy->top1 > position_.best_top1;
    if (is_best) position_.best_top1 = result.accuracy->top1;
    result.is_best = is_best;
    result.is_last = stopping_ || at_end();
    if (reporter_) reporter_->record(result);

    if (is_best || result.is_last || checkpoint_is_asked_ || checkpoint_falls_on(position_.step)) {
      note_phase(TrainerPhase::checkpoint);
      save_checkpoint(is_best, is_best || result.is_last);
    }
  }

  bool checkpoint_falls_on(std::int64_t step) const {
    return step % options_.checkpoint_every.value_or(default_steps_between_checkpoints) == 0 ||
           pace_.ends_epoch(step);
  }

  void count_bad_images(std::int64_t count) {
    if (run_.data == nullptr) return;
    bad_in_epoch_ += count;
    read_in_epoch_ += pace_.step_images();
    give_up_if(too_many_bad(bad_in_epoch_, read_in_epoch_, pace_.sharding().images,
                            options_.max_bad_percent));
    if (pace_.ends_epoch(position_.step)) bad_in_epoch_ = read_in_epoch_ = 0;
  }

  // With a checkpoint first, since the weights are still good.
  void give_up_if(const std::optional<Failure>& failure) {
    if (!failure || failure_) return;
    failure_ = failure;
    stopping_ = true;
  }

  bool validation_is_due() const {
    return run_.data != nullptr && run_.data->validation().size() > 0 &&
           options_.validate_every > 0 && position_.step > position_.validated_step &&
           (at_end() || pace_.ends_epoch(position_.step, options_.validate_every));
  }

  std::optional<Accuracy> run_validation() {
    note_phase(TrainerPhase::validation);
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
      give_up_if(
          too_many_bad(accuracy->bad_images, index.size(), index.size(), options_.max_bad_percent));
    }
    if (stopping_) return std::nullopt;
    position_.validated_step = position_.step;
    position_.top1 = accuracy->top1;
    position_.top5 = accuracy->top5;
    return accuracy;
  }

  void save_checkpoint(bool is_best, bool needed) {
    last_checkpoint_ = Clock::now();
    checkpoint_is_asked_ = false;
    if (run_.saver == nullptr) return;
    position_.epoch = pace_.epoch_at(position_.step);
    position_.total_steps = budget_.settled() ? budget_.total() : 0;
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
  std::int64_t saved_step_images_;
  Pace pace_;
  Position position_;
  StepBudget budget_;
  Schedule schedule_;
  DivergenceGuard divergence_;
  std::optional<Reporter> reporter_;
  std::optional<Tracer> tracer_;
  TimeSplit spent_;
  Clock::time_point last_checkpoint_ = Clock::now();
  std::int64_t bad_in_epoch_ = 0;
  std::int64_t read_in_epoch_ = 0;
  bool stopping_ = false;
  bool checkpoint_is_asked_ = false;
  std::optional<Failure> failure_;
};

}  // namespace

Ending run_steps(const Run& run, Position position) {
  return Loop(run, position).run();
}

}  // namespace clusterctl::trainer
