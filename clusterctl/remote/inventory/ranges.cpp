#include "clusterctl/remote/inventory/ranges.hpp"

#include <algorithm>
#include <map>

#include "clusterctl/remote/inventory/host.hpp"
#include "common/os/ip.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr size_t max_number = 15;
constexpr size_t max_name = 300;

void check_count(size_t count) {
  if (count > max_hosts) {
    throw InputError(format_text("that is more than the limit of {} hosts", max_hosts),
                     "check the ends of the range, or split the fleet");
  }
}

std::string padded(int64_t number, size_t width) {
  return format_text("{:0{}}", number, width);
}

InputError bad_range(std::string_view range, std::string_view why) {
  return InputError(format_text("the range [{}] {}", range, why), "write it like node[01-08,12]");
}

void expand_range(const std::string& range, Strings& numbers) {
  Strings parts = split(range, ':');
  if (parts.size() == 1) {
    const Strings stepped = split(range, '/');
    parts = split(stepped.front(), '-');
    if (parts.size() > 2) throw bad_range(range, "has too many dashes");
    if (parts.size() == 1) parts.push_back(parts.front());
    parts.insert(parts.end(), stepped.begin() + 1, stepped.end());
  }
  if (parts.size() == 2) parts.emplace_back("1");
  const auto is_letter = [](const std::string& part) {
    return part.size() == 1 && std::isalpha(static_cast<unsigned char>(part[0])) != 0;
  };
  if (contains(range, ":") && parts.size() == 3 && is_letter(parts[0]) && is_letter(parts[1])) {
    const int64_t step = parse_integer(parts[2]).value_or(0);
    if (parts[1] < parts[0] || step < 1 || step > 'z')
      throw bad_range(range, "does not count upward");
    for (int64_t letter = static_cast<unsigned char>(parts[0][0]); letter <= parts[1][0];
         letter += step)
      numbers.emplace_back(1, static_cast<char>(letter));
    return;
  }
  const auto is_number = [](const std::string& part) {
    return !part.empty() && part.size() <= max_number &&
           part.find_first_not_of(digits) == std::string::npos;
  };
  if (parts.size() != 3 || !std::ranges::all_of(parts, is_number)) {
    throw bad_range(range, "is not made of numbers");
  }
  const int64_t first = std::stoll(parts[0]);
  const int64_t last = std::stoll(parts[1]);
  const int64_t step = std::stoll(parts[2]);
  if (last < first || step == 0) throw bad_range(range, "does not count upward");
  if (padded(last, parts[0].size()) != parts[1]) throw bad_range(range, "pads its ends unequally");
  check_count(numbers.size() + (last - first) / step + 1);
  for (int64_t number = first; number <= last; number += step) {
    numbers.push_back(padded(number, parts[0].size()));
  }
}

// What the text between two brackets stands for.
Strings expand_brackets(const std::string& inside, bool starts_name) {
  if (starts_name && contains(inside, ":") && Endpoint::parse(inside, 0))
    return {"[" + inside + "]"};
  Strings numbers;
  for (const auto& range : split(inside, ',')) expand_range(range, numbers);
  return numbers;
}

Strings product(const Strings& starts, const Strings& ends) {
  check_count(starts.size() * ends.size());
  Strings names;
  for (const auto& start : starts) {
    for (const auto& end : ends) names.push_back(start + end);
  }
  if (names.back().size() > max_name) {
    throw InputError(format_text("a name is longer than the limit of {} characters", max_name),
                     "put one host on each line");
  }
  return names;
}

// Numbers as they are spelled, so that padding survives.
std::string fold_spelled(Strings numbers) {
  std::ranges::sort(numbers, {},
                    [](const auto& number) { return std::pair(number.size(), number); });
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  Strings runs;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() &&
           numbers[last + 1] == padded(std::stoll(numbers[last]) + 1, numbers[first].size())) {
      ++last;
    }
    runs.push_back(last == first ? numbers[first] : numbers[first] + "-" + numbers[last]);
  }
  return join(runs, ",");
}

struct NameParts {
  std::string before;
  std::string number;
  std::string after;
};

// Cuts a name around one of its numbers, counting from the last. IPv6 addresses stay whole.
NameParts cut_at_number(const std::string& name, int from_last) {
  if (std::ranges::count(name, ':') > 1) return {name, "", ""};
  for (size_t start = name.size(); start > 0;) {
    const size_t end = name.find_last_of(digits, start - 1) + 1;
    if (end == 0) break;
    start = name.find_last_not_of(digits, end - 1) + 1;
    if (from_last-- == 0 && end - start <= max_number) {
      return {name.substr(0, start), name.substr(start, end - start), name.substr(end)};
    }
  }
  return {name, "", ""};
}

std::string fold_at_number(const Strings& names, int from_last) {
  struct Group {
    NameParts parts;
    Strings numbers;
  };
  std::vector<Group> groups;
  std::map<std::string, size_t> group_of_pattern;
  for (const auto& name : names) {
    const NameParts parts = cut_at_number(name, from_last);
    const std::string pattern = parts.number.empty() ? name : parts.before + "[]" + parts.after;
    const auto [entry, is_new] = group_of_pattern.emplace(pattern, groups.size());
    if (is_new) groups.push_back({parts, {}});
    if (!parts.number.empty()) groups[entry->second].numbers.push_back(parts.number);
  }
  Strings folded;
  for (const auto& [parts, numbers] : groups) {
    const std::string range = fold_spelled(numbers);
    folded.push_back(parts.before + (range == parts.number ? range : "[" + range + "]") +
                     parts.after);
  }
  return join(folded, ",");
}

}  // namespace

Strings expand_ranges(std::string_view list) {
  Strings names;
  Strings current = {""};
  while (true) {
    const size_t mark = list.find_first_of(",[]");
    current = product(current, {std::string(list.substr(0, mark))});
    if (mark == std::string_view::npos || list[mark] == ',') {
      if (!current.front().empty()) names.insert(names.end(), current.begin(), current.end());
      check_count(names.size());
      if (mark == std::string_view::npos) return names;
      current = {""};
      list.remove_prefix(mark + 1);
      continue;
    }
    const size_t close = list.find_first_of("[]", mark + 1);
    if (list[mark] != '[' || close == std::string_view::npos || list[close] != ']') {
      throw InputError("the brackets do not match", "write it like node[01-08,12], without spaces");
    }
    const bool starts_name = current.front().empty() || current.front().ends_with('@');
    const std::string inside(list.substr(mark + 1, close - mark - 1));
    current = product(current, expand_brackets(inside, starts_name));
    list.remove_prefix(close + 1);
  }
}

std::string fold_names(const Strings& names) {
  constexpr int numbers_tried = 4;
  std::string best = fold_at_number(names, 0);
  for (int from_last = 1; from_last < numbers_tried; ++from_last) {
    std::string other = fold_at_number(names, from_last);
    if (contains(other, "[") && other.size() < best.size()) best = std::move(other);
  }
  return best;
}

std::string fold_numbers(const std::vector<int>& numbers) {
  Strings spelled;
  for (const int number : numbers) spelled.push_back(std::to_string(number));
  return fold_spelled(std::move(spelled));
}

}  // namespace clusterctl
