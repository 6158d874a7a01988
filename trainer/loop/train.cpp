#include "trainer/loop/train.hpp"

#include <cmath>
#include <iostream>
#include <limits>
#include <sstream>

#include "trainer/checkpoint/safetensors.hpp"
#include "trainer/loop/environment.hpp"
#include "trainer/loop/report.hpp"
#include "trainer/loop/step_budget.hpp"

namespace clusterctl::trainer {
namespace {

// A static loss scale that fails this often in a row will not recover.
constexpr int max_overflows_in_a_row = 10;

void check_world_size(const Options& options, const World& world) {
  if (!options.world_size || *options.world_size == world.size()) return;
  throw Failure("the job was planned for " + std::to_string(*options.world_size) +
                    " ranks, but has " + std::to_string(world.size()),
                world.size() == 1
                    ? "start the trainer with the mpirun of the Open MPI that it is linked with; "
                      "under any other, each process believes that it is alone"
                    : "give mpirun's -n and --world-size the same number");
}

// Where this rank saves its weights, if it does.
std::optional<std::string> weights_file_of(const Options& options, int rank) {
  constexpr std::string_view placeholder = "{rank}";
  std::optional<std::string> path = options.weights_file;
  if (!path) return std::nullopt;
  const std::size_t at = path->find(placeholder);
  if (at != std::string::npos) return path->replace(at, placeholder.size(), std::to_string(rank));
  return rank == 0 ? path : std::nullopt;
}

// The same on every rank, so that a merged log shows it once.
void print_start_line(const Options& options, int ranks) {
  std::ostringstream line;
  line << "training " << options.model << " on " << ranks
       << (options.device == DeviceKind::cuda ? " GPU" : " CPU rank") << (ranks == 1 ? "" : "s")
       << ": synthetic " << options.image_size << " px, batch " << options.batch_size << " a rank, "
       << name_of(options.precision) << (options.larc_eta ? ", LARC" : "") << '\n';
  std::cout << line.str() << std::flush;
}

// Every rank sees the same outcomes, so all of them end at the same step for the same cause.
class DivergenceGuard {
public:
  explicit DivergenceGuard(bool warns) : warns_(warns) {}

  void check(const StepResult& result, bool overflowed) {
    if (!std::isfinite(result.loss)) {
      throw Failure("the loss is no longer finite at step " + std::to_string(result.step),
                    "lower --lr, or add --warmup-epochs");
    }
    overflows_in_a_row_ = overflowed ? overflows_in_a_row_ + 1 : 0;
    if (!overflowed) return;
    if (overflows_in_a_row_ == max_overflows_in_a_row ||
        overflows_in_a_row_ == result.total_steps) {
      throw Failure("the gradients overflowed fp16 in every step since step " +
                        std::to_string(result.step - overflows_in_a_row_ + 1),
                    "lower --loss-scale, or use --precision bf16");
    }
    if (warns_) {
      std::cout << "warning: step " << result.step << " is skipped: its gradients overflowed fp16\n"
                << std::flush;
    }
  }

private:
  bool warns_;
  int overflows_in_a_row_ = 0;
};

void run_steps(const Options& options, World& world, Replica& replica) {
  const std::int64_t images_per_step = options.batch_size * world.size();
  const double epochs_per_step =
      static_cast<double>(images_per_step) / static_cast<double>(replica.images_per_epoch());
  const auto epochs_in = [&](std::int64_t steps) {
    return static_cast<double>(steps) * epochs_per_step;
  };
  const Schedule schedule{.peak_rate = options.peak_rate.value_or(
                              default_peak_rate(images_per_step, options.larc_eta.has_value())),
                          .warmup_rate = options.warmup_rate,
                          .warmup_epochs = options.warmup_epochs,
                          .decay = options.decay};
  StepBudget budget(options.length, epochs_per_step);
  DivergenceGuard guard(world.rank() == 0);
  std::optional<Reporter> reporter;
  if (world.rank() == 0) {
    reporter.emplace(ReportSettings{.images_per_step = images_per_step,
                                    .every_steps = options.display_every,
                                    .metrics_file = options.metrics_file ? options.metrics_file
                                                                         : default_metrics_file()},
                     std::cout);
  }

  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t step = 1; step <= budget.total(); ++step) {
    // The rate starts to decay once the end is known.
    const double total_epochs =
        budget.settled() ? epochs_in(budget.total()) : std::numeric_limits<double>::infinity();
    const double rate = schedule.rate_at(epochs_in(step - 1), total_epochs);
    const StepOutcome outcome = replica.step(rate);
    const double elapsed_seconds = Seconds(std::chrono::steady_clock::now() - start).count();
    if (!budget.settled()) budget.observe(step, world.from_rank_zero(elapsed_seconds));

    const StepResult result{.step = step,
                            .total_steps = budget.total(),
                            .epoch = epochs_in(step),
                            .loss = outcome.loss,
                            .rate = rate,
                            .elapsed_seconds = elapsed_seconds};
    if (reporter) reporter->record(result);
    guard.check(result, outcome.overflowed);
  }
}

}  // namespace

void train(const Options& options, World& world, Replica& replica) {
  check_world_size(options, world);
  const std::optional<std::string> weights_file = weights_file_of(options, world.rank());
  if (weights_file) check_writable(*weights_file);
  print_start_line(options, world.size());

  replica.connect(options, world);
  run_steps(options, world, replica);
  if (weights_file) replica.save_weights(*weights_file);
  replica.disconnect();
  world.leave();
}

}  // namespace clusterctl::trainer
