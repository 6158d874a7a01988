#include "clusterctl/plan/recipe.hpp"

#include <cmath>

namespace clusterctl {
namespace {

constexpr int64_t large_gpu_mib = 15'000;
constexpr int ranks_for_larc = 128;
constexpr int cpu_batch = 8;

std::string option(const Variables& options, const std::string& flag, const std::string& fallback) {
  const auto given = options.find(flag);
  return given != options.end() ? given->second : fallback;
}

// An estimate, not a measurement: the activations kept for the backward pass of one 224-pixel image
// in 16 bits, and a fixed part for the CUDA context, NCCL, weights and workspaces.
double estimated_mib(const Variables& options, int batch) {
  static const std::map<std::string, double> image_mib = {
      {"resnet18", 14}, {"resnet34", 19}, {"resnet50", 46}, {"resnet101", 68}, {"resnet152", 96}};
  constexpr double fixed_mib = 1800;
  const double area = std::pow(std::stod(option(options, "--image-size", "224")) / 224, 2);
  const double width = option(options, "--precision", "") == "fp32" ? 2 : 1;
  return fixed_mib + batch * area * width * image_mib.at(option(options, "--model", "resnet50"));
}

std::pair<int, std::string> batch_for_gpus(const Placement& placement, const Variables& options) {
  std::optional<int64_t> smallest;
  std::optional<int64_t> least_free;
  for (const auto& share : placement.shares) {
    for (const auto& gpu : share.gpus) {
      if (!gpu.memory_mib) return {32, "a GPU does not tell its memory size"};
      const int64_t free = gpu.free_mib.value_or(*gpu.memory_mib);
      smallest = std::min(smallest.value_or(*gpu.memory_mib), *gpu.memory_mib);
      least_free = std::min(least_free.value_or(free), free);
    }
  }
  const bool large = *smallest > large_gpu_mib;
  const int usual = large ? 256 : 128;
  int batch = usual;
  while (batch > 1 && estimated_mib(options, batch) > static_cast<double>(*least_free)) batch /= 2;
  if (batch < usual) {
    return {batch, compose("{} would need about {:.0f} MiB, and one GPU has {} MiB free", 2 * batch,
                           estimated_mib(options, 2 * batch), *least_free)};
  }
  return {batch, compose("the smallest GPU has {} MiB, {} {}", *smallest,
                         large ? "above" : "not above", large_gpu_mib)};
}

void choose_batch(const Placement& placement, Recipe& recipe) {
  std::pair<int, std::string> batch = {cpu_batch, "the default for CPU ranks"};
  if (recipe.options.contains("--batch-size")) {
    batch = {std::stoi(recipe.options["--batch-size"]), "as asked"};
  } else if (placement.on_gpus) {
    batch = batch_for_gpus(placement, recipe.options);
  }
  recipe.batch_size = batch.first;
  recipe.options["--batch-size"] = std::to_string(batch.first);
  recipe.choices.push_back(
      {"batch",
       compose("{} a rank, {} in all", batch.first, int64_t{batch.first} * placement.ranks()),
       batch.second});
}

void choose_larc(const Placement& placement, Recipe& recipe) {
  Variables& options = recipe.options;
  const bool large_job = placement.on_gpus && placement.ranks() >= ranks_for_larc;
  const bool asked = options.contains("--larc") || options.contains("--no-larc");
  if (large_job) options.try_emplace("--loss-scale", "256");
  if (large_job && !asked) options["--larc"];
  recipe.larc = options.contains("--larc");
  const std::string scale = option(options, "--loss-scale", "");
  recipe.choices.push_back(
      {"LARC", (recipe.larc ? "on" : "off") + (scale.empty() ? "" : ", loss scale " + scale),
       asked ? "as asked" : compose("it is used from {} GPUs on", ranks_for_larc)});
}

void choose_length(const Placement& placement, Recipe& recipe) {
  const auto length = [&]() -> std::string {
    for (const std::string unit : {"epochs", "steps", "seconds"}) {
      const std::string count = option(recipe.options, "--" + unit, "");
      if (!count.empty())
        return count + " " + (count == "1" ? unit.substr(0, unit.size() - 1) : unit);
    }
    return {};
  };
  const bool asked = !length().empty();
  if (!asked && placement.on_gpus) recipe.options["--epochs"] = "5";
  if (!asked && !placement.on_gpus) recipe.options["--seconds"] = "60";
  recipe.choices.push_back({"length", length(),
                            asked ? "as asked"
                                  : compose("the default for synthetic data on {}",
                                            placement.on_gpus ? "GPUs" : "CPUs")});
}

}  // namespace

Recipe choose_recipe(const Placement& placement, const TrainRequest& request) {
  Recipe recipe{.options = request.trainer_options};
  choose_batch(placement, recipe);
  choose_larc(placement, recipe);
  choose_length(placement, recipe);
  return recipe;
}

}  // namespace clusterctl
