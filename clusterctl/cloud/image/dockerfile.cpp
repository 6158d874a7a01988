#include "clusterctl/cloud/image/dockerfile.hpp"

#include <utility>

namespace clusterctl {
namespace {

std::vector<Strings> instructions_of(std::string_view dockerfile) {
  std::vector<Strings> instructions;
  std::string pending;
  for (const auto& raw : split(dockerfile, '\n')) {
    const std::string_view line = trim(raw);
    if (line.starts_with('#') || line.empty()) continue;
    pending += line;
    if (pending.ends_with('\\')) {
      pending.pop_back();
      continue;
    }
    Strings instruction = quoted_words(std::exchange(pending, "")).value_or(Strings());
    if (instruction.size() >= 2) instructions.push_back(std::move(instruction));
  }
  return instructions;
}

// $NAME, ${NAME} and ${NAME:-DEFAULT}.
std::string expanded(std::string_view text, const Variables& values) {
  constexpr std::string_view letters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  std::string result;
  for (size_t at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    result += text.substr(0, at);
    const bool is_braced = text.substr(at).starts_with("${");
    text.remove_prefix(at + (is_braced ? 2 : 1));
    const size_t end =
        std::min(is_braced ? text.find('}') : text.find_first_not_of(letters), text.size());
    const std::string_view inside = text.substr(0, end);
    const size_t fallback = inside.find(":-");
    const auto known = values.find(std::string(inside.substr(0, fallback)));
    if (known != values.end() && !known->second.empty()) {
      result += known->second;
    } else if (fallback != std::string_view::npos) {
      result += inside.substr(fallback + 2);
    }
    text.remove_prefix(std::min(text.size(), end + (is_braced ? 1 : 0)));
  }
  return result.append(text);
}

}  // namespace

Strings base_images(std::string_view dockerfile, const Variables& build_arguments) {
  Variables values = build_arguments;
  Strings stages = {"scratch"};
  Strings images;
  bool has_begun = false;
  for (Strings instruction : instructions_of(dockerfile)) {
    const std::string verb = lower(instruction[0]);
    std::erase_if(instruction, [](const std::string& word) { return word.starts_with("--"); });
    for (size_t i = 1; verb == "arg" && !has_begun && i < instruction.size(); ++i) {
      const size_t equals = instruction[i].find('=');
      if (equals == std::string::npos) continue;
      values.try_emplace(instruction[i].substr(0, equals),
                         expanded(instruction[i].substr(equals + 1), values));
    }
    if (verb != "from" || instruction.size() < 2) continue;
    has_begun = true;
    const std::string image = expanded(instruction[1], values);
    if (!contains(stages, lower(image)) && !contains(images, image)) images.push_back(image);
    if (instruction.size() >= 4) stages.push_back(lower(instruction[3]));
  }
  return images;
}

std::string runtime_dockerfile(const std::string& base) {
  return format_text(
      "FROM {}\n"
      "COPY . /opt/clusterctl\n"
      "ENV PATH=/opt/clusterctl/bin:${{PATH:-/usr/local/bin:/usr/bin:/bin}}\n"
      "ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility\n",
      base);
}

}  // namespace clusterctl
