#include "clusterctl/job/plan/recipe.hpp"

#include <cmath>
#include "common/model/models.hpp"

namespace clusterctl {
namespace {

constexpr int64_t large_gpu_mib = 15'000;
constexpr int ranks_for_larc = 128;
constexpr int synthetic_cpu_batch = 8;
constexpr int real_cpu_batch = 32;  // BatchNorm learns poorly from fewer.

std::string option(const Variables& options, const std::string& flag, const std::string& fallback) {
  const auto given = options.find(flag);
  return given != options.end() ? given->second : fallback;
}

bool is_large(const Placement& placement) {
  return placement.on_gpus && placement.ranks() >= ranks_for_larc;
}

// An estimate, not a measurement: the activations kept for the backward pass of one 224-pixel image
// in 16 bits, and a fixed part for the CUDA context, NCCL, weights and workspaces.
double estimated_mib(const Variables& options, int batch) {
  constexpr double fixed_mib = 1800;
  const double area = std::pow(std::stod(option(options, "--image-size", "224")) / 224, 2);
  const double width = option(options, "--precision", "") == "fp32" ? 2 : 1;
  return fixed_mib +
         batch * area * width * model_named(option(options, "--model", "resnet50")).activations_mib;
}

std::pair<int, std::string> batch_for_gpus(const Placement& placement, const Variables& options) {
  std::optional<int64_t> smallest;
  std::optional<int64_t> min_free;
  for (const auto& share : placement.shares) {
    for (const auto& gpu : share.gpus) {
      if (!gpu.memory_mib) return {32, "a GPU does not report its memory size"};
      const int64_t free = gpu.free_mib.value_or(*gpu.memory_mib);
      smallest = std::min(smallest.value_or(*gpu.memory_mib), *gpu.memory_mib);
      min_free = std::min(min_free.value_or(free), free);
    }
  }
  const bool large = *smallest > large_gpu_mib;
  const int usual = large ? 256 : 128;
  int batch = usual;
  while (batch > 1 && estimated_mib(options, batch) > static_cast<double>(*min_free)) batch /= 2;
  if (batch < usual) {
    return {batch, format_text("{} would need about {:.0f} MiB, and one GPU has {} MiB free",
                               2 * batch, estimated_mib(options, 2 * batch), *min_free)};
  }
  return {batch, format_text("the smallest GPU has {} MiB, {} {}", *smallest,
                             large ? "above" : "not above", large_gpu_mib)};
}

void describe_inputs(const Placement& placement, const JobRequest& request, Recipe& recipe) {
  if (const auto& data = placement.data) {
    recipe.choices.push_back(
        {"data",
         format_text("{} of {} classes, {} to validate", counted(data->images, "image"),
                     data->classes, data->validation_images),
         option(recipe.options, "--data", "")});
    for (const auto& note : data->notes) recipe.choices.push_back({"", note, ""});
  }
  if (!request.weights_source.empty()) {
    recipe.choices.push_back(
        {"weights", option(recipe.options, "--model", "resnet50"), request.weights_source});
  }
}

void choose_batch(const Placement& placement, Recipe& recipe) {
  const std::string asked = option(recipe.options, "--batch-size", "");
  if (asked == "max") {
    recipe.choices.push_back({"batch", "the largest that fits", "as asked"});
    return;
  }
  const bool is_real = recipe.options.contains("--data");
  std::pair<int, std::string> batch = {is_real ? real_cpu_batch : synthetic_cpu_batch,
                                       "the default for CPU ranks"};
  if (!asked.empty()) {
    batch = {std::stoi(asked), "as asked"};
  } else if (placement.on_gpus) {
    batch = batch_for_gpus(placement, recipe.options);
  }
  const int64_t batches =
      placement.ranks() * std::stoll(option(recipe.options, "--accumulate", "1"));
  if (asked.empty() && placement.data && batch.first * batches > placement.data->images) {
    batch = {static_cast<int>(std::max<int64_t>(2, placement.data->images / batches)),
             "the data set is too small for more"};
  }
  recipe.batch_size = batch.first;
  recipe.options["--batch-size"] = std::to_string(batch.first);
  recipe.choices.push_back({"batch",
                            format_text("{} a rank, {} in all", batch.first, batch.first * batches),
                            batch.second});
}

// AWS's settings for 256 GPUs, wherever the user gave none. Returns whether they are used.
bool choose_large_batch(const Placement& placement, const JobRequest& request, Recipe& recipe) {
  Variables& options = recipe.options;
  const bool is_real = options.contains("--data");
  const bool asked = !request.recipe.empty();
  if (asked ? request.recipe != "large-batch" : !is_real || !is_large(placement)) return false;
  options.insert(
      {{"--momentum", "0.977"}, {"--weight-decay", "0.0005"}, {"--lr-decay", "linear_cosine"}});
  if (is_real) options.try_emplace("--augment", "strong");
  recipe.choices.push_back(
      {"recipe",
       format_text("large-batch: momentum {}, decay {}, {}", options["--momentum"],
                   options["--weight-decay"], options["--lr-decay"]),
       asked ? "as asked" : format_text("it is used from {} GPUs on", ranks_for_larc)});
  return true;
}

void choose_larc(const Placement& placement, const JobRequest& request, Recipe& recipe) {
  Variables& options = recipe.options;
  const bool by_default =
      request.recipe.empty() ? is_large(placement) : request.recipe == "large-batch";
  const bool asked = options.contains("--larc") || options.contains("--no-larc");
  if (by_default) options.try_emplace("--loss-scale", "256");
  if (by_default && !asked) options["--larc"];
  recipe.larc = options.contains("--larc");
  const std::string scale = option(options, "--loss-scale", "");
  recipe.choices.push_back(
      {"LARC", (recipe.larc ? "on" : "off") + (scale.empty() ? "" : ", loss scale " + scale),
       asked || !request.recipe.empty()
           ? "as asked"
           : format_text("it is used from {} GPUs on", ranks_for_larc)});
}

struct Length {
  std::string unit;
  std::string count;
  std::string reason;
};

Length length_of(const Placement& placement, const Variables& options) {
  for (const std::string unit : {"epochs", "steps", "seconds"}) {
    if (options.contains("--" + unit)) return {unit, options.at("--" + unit), "as asked"};
  }
  if (!options.contains("--data")) {
    return placement.on_gpus ? Length{"epochs", "5", "the default for synthetic data on GPUs"}
                             : Length{"seconds", "60", "the default for synthetic data on CPUs"};
  }
  return options.contains("--weights") ? Length{"epochs", "15", "the default for fine-tuning"}
                                       : Length{"epochs", "90", "the default for real data"};
}

void choose_length(const Placement& placement, Recipe& recipe) {
  auto [unit, count, reason] = length_of(placement, recipe.options);
  recipe.options["--" + unit] = count;
  if (count == "1") unit.pop_back();
  recipe.choices.push_back({"length", count + " " + unit, reason});
}

// A run shorter than the recipe's 90 epochs warms up for the same share of itself.
void choose_warm_up(int epochs_of_90, Recipe& recipe) {
  Variables& options = recipe.options;
  if (!options.contains("--data") || !options.contains("--epochs") ||
      options.contains("--weights") || options.contains("--warmup-epochs")) {
    return;
  }
  const double epochs = epochs_of_90 * std::min(1.0, std::stod(options["--epochs"]) / 90);
  options["--warmup-epochs"] = format_text("{:.3g}", epochs);
  recipe.choices.push_back({"warm-up", options["--warmup-epochs"] + " epochs",
                            format_text("the recipe has {} in 90", epochs_of_90)});
}

}  // namespace

Recipe choose_recipe(const Placement& placement, const JobRequest& request) {
  Recipe recipe{.options = request.trainer_options};
  describe_inputs(placement, request, recipe);
  choose_batch(placement, recipe);
  const bool large_batch = choose_large_batch(placement, request, recipe);
  choose_larc(placement, request, recipe);
  choose_length(placement, recipe);
  choose_warm_up(large_batch ? 5 : 10, recipe);
  return recipe;
}

}  // namespace clusterctl
