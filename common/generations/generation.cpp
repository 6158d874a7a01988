#include "common/generations/generation.hpp"

#include <algorithm>
#include <charconv>

#include "common/text/error.hpp"
#include "common/wire/codec.hpp"

namespace clusterctl {
namespace {

constexpr size_t own_numbers = 6;
constexpr int64_t largest_file_bytes = int64_t{1} << 50;

[[noreturn]] void refuse_list() {
  throw Error("a list of the job's files is damaged");
}

ContentHash take_hash(std::string_view& text) {
  ContentHash hash{};
  if (text.size() < 2 * hash.size()) refuse_list();
  for (char& byte : hash) {
    unsigned value = 0;
    const char* digits = text.begin();
    if (std::from_chars(digits, digits + 2, value, 16).ptr != digits + 2) refuse_list();
    byte = static_cast<char>(value);
    text.remove_prefix(2);
  }
  return hash;
}

int64_t take_number(std::string_view& text) {
  int64_t number = 0;
  if (!text.starts_with(' ')) refuse_list();
  const auto [end, error] = std::from_chars(text.begin() + 1, text.end(), number);
  if (error != std::errc()) refuse_list();
  text = {end, text.end()};
  return number;
}

}  // namespace

std::string hex_of(const ContentHash& hash) {
  return to_hex({hash.data(), hash.size()});
}

bool is_below(std::string_view name, std::string_view folder) {
  return name.size() > folder.size() && name.starts_with(folder) && name[folder.size()] == '/';
}

void append_record(std::string& text, const FileVersion& file,
                   std::initializer_list<int64_t> more) {
  const int flags = (file.is_log ? 1 : 0) + (file.is_rewritten ? 2 : 0);
  const std::initializer_list<int64_t> own = {file.bytes, file.modified_us, file.mode,
                                              file.place, file.generation,  flags};
  text += hex_of(file.hash);
  for (const auto& numbers : {own, more}) {
    for (const int64_t number : numbers) text.append(" ").append(std::to_string(number));
  }
  text.append("/").append(file.name).push_back('\0');
}

void visit_records(std::string_view text, size_t more, const RecordVisitor& visit) {
  std::vector<int64_t> numbers(own_numbers + more);
  while (!text.empty()) {
    const ContentHash hash = take_hash(text);
    for (int64_t& number : numbers) number = take_number(text);
    const size_t end = text.find('\0');
    if (!text.starts_with('/') || end == std::string_view::npos || numbers[0] < 0 ||
        numbers[0] > largest_file_bytes || static_cast<int>(numbers[3]) < 0) {
      refuse_list();
    }
    visit({.name = std::string(text.substr(1, end - 1)),
           .hash = hash,
           .bytes = numbers[0],
           .modified_us = numbers[1],
           .mode = static_cast<int>(numbers[2]),
           .place = static_cast<int>(numbers[3]),
           .generation = static_cast<int>(numbers[4]),
           .is_log = numbers[5] % 2 == 1,
           .is_rewritten = numbers[5] / 2 == 1},
          std::span(numbers).subspan(own_numbers));
    text.remove_prefix(end + 1);
  }
}

std::string encode_files(const FileVersions& files) {
  std::string text;
  for (const FileVersion& file : files) append_record(text, file);
  return text;
}

FileVersions decode_files(std::string_view text) {
  FileVersions files;
  constexpr size_t shortest_record = 46;
  files.reserve(std::min<size_t>(std::ranges::count(text, '\0'), text.size() / shortest_record));
  visit_records(text, 0,
                [&](FileVersion file, auto /*more*/) { files.push_back(std::move(file)); });
  return files;
}

std::string manifest_head(const GenerationInfo& info) {
  return Codec<GenerationInfo>::encode(info) + "\n";
}

GenerationInfo take_manifest_head(std::string_view& manifest) {
  const size_t end = manifest.find('\n');
  if (end == std::string_view::npos) refuse_list();
  const GenerationInfo info = Codec<GenerationInfo>::decode(manifest.substr(0, end));
  if (info.format > generation_format) {
    throw Error(format_text("the job's files are stored in format {}", info.format),
                "use a newer clusterctl");
  }
  manifest.remove_prefix(end + 1);
  return info;
}

std::string encode_manifest(const Generation& generation) {
  return manifest_head(generation.info) + encode_files(generation.files);
}

Generation decode_manifest(std::string_view manifest) {
  Generation generation{.info = take_manifest_head(manifest)};
  generation.files = decode_files(manifest);
  const auto is_sound = [](const FileVersion& file) {
    return is_inner_path(file.name) && contains(file.name, "/");
  };
  if (std::ssize(generation.files) != generation.info.files ||
      !std::ranges::all_of(generation.files, is_sound)) {
    refuse_list();
  }
  return generation;
}

FileVersions files_for_place(FileVersions files, int place) {
  size_t kept = 0;
  for (FileVersion& file : files) {
    if (kept == 0 || files[kept - 1].name != file.name) {
      std::swap(files[kept++], file);
    } else if (FileVersion& chosen = files[kept - 1];
               chosen.place != place &&
               (file.place == place || file.generation > chosen.generation)) {
      chosen = std::move(file);
    }
  }
  files.resize(kept);

  // Where one host wrote a file and another a folder of that name, a place has only one of them.
  const auto content_of = [&](const std::string& folder) {
    return std::ranges::subrange(
        std::ranges::lower_bound(files, folder + "/", {}, &FileVersion::name),
        std::ranges::lower_bound(files, folder + "0", {}, &FileVersion::name));
  };
  constexpr int dropped = -1;
  for (FileVersion& file : files) {
    const auto content = content_of(file.name);
    if (content.empty()) continue;
    if (file.place != place) {
      file.place = dropped;
      continue;
    }
    for (FileVersion& inner : content) inner.place = dropped;
  }
  std::erase_if(files, [](const FileVersion& file) { return file.place == dropped; });
  return files;
}

}  // namespace clusterctl
