// The options that users give to the trainer. The controller declares and checks them from this
// table too, so a bad value is refused before any host is contacted.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace clusterctl {

enum class TrainerValue { none, integer, number, choice, path };

struct TrainerOption {
  std::string_view name;
  std::string_view value_name;  // Empty for a flag without a value.
  std::string_view help;
  TrainerValue kind = TrainerValue::none;
  double least = 0;  // The range of an integer or a number, both ends included.
  double most = 0;
  std::string_view choices;  // Separated by '|'.
};

inline constexpr std::array trainer_options{
    TrainerOption{"--model", "NAME", "resnet18, 34, 50, 101 or 152 (default: resnet50)",
                  TrainerValue::choice, 0, 0, "resnet18|resnet34|resnet50|resnet101|resnet152"},
    TrainerOption{"--batch-size", "N", "images a step for each rank", TrainerValue::integer, 1,
                  65536},
    TrainerOption{"--epochs", "N", "run for N epochs; a fraction is allowed", TrainerValue::number,
                  1e-6, 1e5},
    TrainerOption{"--steps", "N", "run for N steps", TrainerValue::integer, 1, 1e9},
    TrainerOption{"--seconds", "S", "run for about S seconds", TrainerValue::number, 0.1, 1e7},
    TrainerOption{"--image-size", "PIXELS", "height and width of an image (default: 224)",
                  TrainerValue::integer, 8, 4096},
    TrainerOption{"--classes", "N", "number of classes (default: 1000)", TrainerValue::integer, 2,
                  1e6},
    TrainerOption{"--seed", "N", "seed of the weights and the synthetic images (default: 0)",
                  TrainerValue::integer, 0, 4294967295.0},
    TrainerOption{"--lr", "RATE",
                  "peak learning rate (default: 0.1 x global batch / 256; 3.7 with LARC)",
                  TrainerValue::number, 0, 1000},
    TrainerOption{"--lr-decay", "NAME",
                  "poly, steps, cosine, linear_cosine or none (default: poly)",
                  TrainerValue::choice, 0, 0, "poly|steps|cosine|linear_cosine|none"},
    TrainerOption{"--warmup-epochs", "N", "epochs of rising learning rate (default: 0)",
                  TrainerValue::number, 0, 1e5},
    TrainerOption{"--warmup-lr", "RATE", "learning rate where warm-up starts (default: 0.001)",
                  TrainerValue::number, 0, 1000},
    TrainerOption{"--momentum", "M", "Nesterov momentum (default: 0.9)", TrainerValue::number, 0,
                  0.9999},
    TrainerOption{"--weight-decay", "RATE", "L2 penalty, BatchNorm exempt (default: 0.0001)",
                  TrainerValue::number, 0, 1},
    TrainerOption{"--larc", "", "limit each layer's step by the norm of its weights"},
    TrainerOption{"--no-larc", "", "do not use LARC, whatever the number of ranks"},
    TrainerOption{"--larc-eta", "RATE", "LARC's trust coefficient (default: 0.013)",
                  TrainerValue::number, 1e-6, 1},
    TrainerOption{"--precision", "NAME",
                  "fp32, bf16 or fp16 (default: mixed on GPUs, fp32 on CPUs)", TrainerValue::choice,
                  0, 0, "fp32|bf16|fp16"},
    TrainerOption{"--loss-scale", "FACTOR", "static loss scale (default: 1024 in fp16, else 1)",
                  TrainerValue::number, 1e-6, 1e12},
    TrainerOption{"--fusion-threshold", "MIB", "size of a bucket of gradients (default: 16)",
                  TrainerValue::number, 0, 4096},
    TrainerOption{"--display-every", "N",
                  "report every N steps (default: every 50, or every 2 s if that is sooner)",
                  TrainerValue::integer, 1, 1e9},
    TrainerOption{"--collective-timeout", "S",
                  "seconds that a rank waits for the others before it gives up (default: 600)",
                  TrainerValue::number, 0.1, 1e6},
    TrainerOption{"--save-weights", "FILE",
                  "write the final weights as safetensors on rank 0's host, or, if FILE holds "
                  "{rank}, on every rank's",
                  TrainerValue::path},
};

// The number that the whole of `text` spells, if it does.
template <typename Number>
std::optional<Number> parse_trainer_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Why `option` cannot take `value`, and what it can take; nothing if the value is fine.
inline std::optional<std::string> refuse_value(const TrainerOption& option,
                                               std::string_view value) {
  const auto in_range = [&](auto number) {
    return number && static_cast<double>(*number) >= option.least &&
           static_cast<double>(*number) <= option.most;
  };
  std::ostringstream allowed;
  allowed.precision(13);
  switch (option.kind) {
    case TrainerValue::none:
      if (value.empty()) return std::nullopt;
      allowed << "no value";
      break;
    case TrainerValue::integer:
      if (in_range(parse_trainer_number<std::int64_t>(value))) return std::nullopt;
      allowed << "a whole number from " << option.least << " to " << option.most;
      break;
    case TrainerValue::number:
      if (in_range(parse_trainer_number<double>(value))) return std::nullopt;
      allowed << "a number from " << option.least << " to " << option.most;
      break;
    case TrainerValue::choice: {
      std::istringstream choices{std::string(option.choices)};
      const char* lead = "one of ";
      for (std::string choice; std::getline(choices, choice, '|'); lead = ", ") {
        if (choice == value) return std::nullopt;
        allowed << lead << choice;
      }
      break;
    }
    case TrainerValue::path:
      if (!value.empty()) return std::nullopt;
      allowed << "a file name";
      break;
  }
  return std::string(option.name) + " takes " + allowed.str() + ", not '" + std::string(value) +
         "'";
}

}  // namespace clusterctl
