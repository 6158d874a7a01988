#include "agent/job/python/interpreter.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <boost/pfr/core.hpp>
#include <cstring>

#include "agent/job/python/elf_symbols.hpp"
#include "agent/job/python/line_table.hpp"
#include "common/os/files.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// The process runs on while it is read, so any pointer may lead nowhere, or in a circle.
constexpr size_t max_threads = 512;
constexpr size_t max_frames = 256;
constexpr uint64_t max_text_length = 512;
constexpr uint64_t max_line_table_bytes = 1U << 20U;

constexpr int oldest_minor = 8;
// From this version on, the runtime begins with a table of its own offsets, and the row below says
// where each is in that table.
constexpr int first_with_offsets = 13;
// As offsetof gives them with each version's headers, on a 64-bit processor.
constexpr auto layouts = std::to_array<PythonLayout>({
    {32, 0, 8, 8, 24, 24, 32, 104, 104, 112, 40, 120, 0},            // 3.8
    {32, 0, 8, 8, 24, 24, 32, 104, 104, 112, 40, 120, 0},            // 3.9
    {32, 0, 8, 8, 24, 24, 32, 96, 104, 112, 40, 120, 0},             // 3.10
    {40, 0, 16, 8, 56, 48, 32, 56, 112, 120, 72, 136, 184},          // 3.11
    {40, 0, 72, 8, 56, 8, 0, 56, 112, 120, 68, 136, 192},            // 3.12
    {40, 64, 72, 168, 184, 232, 240, 248, 280, 288, 312, 304, 344},  // 3.13
    {40, 64, 72, 192, 208, 256, 264, 272, 320, 328, 352, 344, 384},  // 3.14
});
constexpr uint64_t free_threaded_flag = 16;

// These are the same in all versions.
constexpr uint64_t object_type = 8;
constexpr uint64_t object_length = 16;
constexpr uint64_t bytes_content = 32;
constexpr uint64_t text_state = 32;

// The files that may hold the interpreter, each with the address of its first byte.
std::map<std::string, uint64_t> python_files_in(const std::string& maps) {
  std::map<std::string, uint64_t> files;
  for (const auto& line : split(maps, '\n')) {
    const std::string_view name = std::string_view(line).substr(line.rfind('/') + 1);
    if (!name.starts_with("python") && !name.starts_with("libpython")) continue;
    if (words(line).at(2).find_first_not_of('0') != std::string::npos) continue;
    files.try_emplace(line.substr(line.find('/')), std::stoull(line, nullptr, 16));
  }
  return files;
}

// Before 3.11 only the names of its files tell.
int minor_version_in(std::string_view paths) {
  constexpr std::string_view prefix = "python3.";
  const size_t at = paths.rfind(prefix);
  if (at == std::string_view::npos) return 0;
  return std::atoi(std::string(paths.substr(at + prefix.size(), 2)).c_str());  // NOLINT: 0 will do.
}

template <class Unit>
std::string as_utf8(const std::string& bytes) {
  std::u32string letters;
  for (size_t i = 0; i + sizeof(Unit) <= bytes.size(); i += sizeof(Unit)) {
    Unit unit = 0;
    std::memcpy(&unit, bytes.data() + i, sizeof unit);
    letters += static_cast<char32_t>(unit);
  }
  return boost::locale::conv::utf_to_utf<char>(letters);
}

}  // namespace

std::optional<Interpreter> Interpreter::of(pid_t pid) {
  const std::string folder = format_text("/proc/{}", pid);
  const std::string maps = read_file(folder + "/maps").value_or("");
  for (const auto& [path, start] : python_files_in(maps)) {
    // A program that has been upgraded since it started is still there under this name.
    const std::string file = contains(path, "/libpython") ? "/root" + path : "/exe";
    const auto symbols =
        find_exported_symbols(folder + file, {"_PyRuntime", "PyCode_Type", "Py_Version"});
    if (!symbols.contains("_PyRuntime") || !symbols.contains("PyCode_Type")) continue;
    Interpreter python(pid, minor_version_in(contains(path, "python3.") ? path : maps),
                       start + symbols.at("_PyRuntime"), start + symbols.at("PyCode_Type"));
    if (symbols.contains("Py_Version"))
      python.minor_ = python.number_at<uint8_t>(start + symbols.at("Py_Version") + 2);

    const int minor = python.minor_;
    if (minor < oldest_minor || minor >= oldest_minor + std::ssize(layouts))
      throw Error(format_text("the stacks of Python 3.{} cannot be read", minor));
    python.layout_ = layouts.at(minor - oldest_minor);
    if (minor < first_with_offsets) return python;
    if (python.number_at(python.runtime_ + free_threaded_flag) != 0)
      throw Error("the stacks of a free-threaded Python cannot be read");
    boost::pfr::for_each_field(python.layout_, [&](uint64_t& offset) {
      offset = python.number_at(python.runtime_ + offset);
    });
    return python;
  }
  return std::nullopt;
}

Interpreter::Interpreter(pid_t pid, int minor, uint64_t runtime, uint64_t code_type)
    : memory_(::open(format_text("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC)),
      minor_(minor),
      runtime_(runtime),
      code_type_(code_type) {
  if (!memory_) throw_errno("its memory cannot be read, as at a kernel.yama.ptrace_scope above 1");
}

std::string Interpreter::read(uint64_t address, uint64_t bytes) const {
  constexpr uint64_t highest_address = uint64_t{1} << 60U;
  if (address > highest_address) return {};
  return read_range(memory_, static_cast<int64_t>(address), static_cast<int64_t>(bytes));
}

// 0 where nothing is mapped.
template <class Number>
Number Interpreter::number_at(uint64_t address) const {
  const std::string bytes = read(address, sizeof(Number));
  Number number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

std::string Interpreter::text_at(uint64_t object) const {
  const unsigned state = number_at<uint8_t>(object + text_state);
  const uint64_t length = std::min(number_at(object + object_length), max_text_length);
  if ((state & 64U) != 0) return printable(read(object + (minor_ < 12 ? 48 : 40), length));
  const unsigned width = (state >> 2U) & 7U;
  const std::string bytes = read(object + (minor_ < 12 ? 72 : 56), length * width);
  return printable(width == 1   ? as_utf8<uint8_t>(bytes)
                   : width == 2 ? as_utf8<uint16_t>(bytes)
                                : as_utf8<uint32_t>(bytes));
}

// Both lists have the newest first.
std::vector<uint64_t> Interpreter::list_threads() const {
  uint64_t interpreter = number_at(runtime_ + layout_.first_interpreter);
  for (size_t i = 0; i < max_threads; ++i) {
    const uint64_t older = number_at(interpreter + layout_.next_interpreter);
    if (older == 0) break;
    interpreter = older;
  }
  std::vector<uint64_t> threads;
  for (uint64_t thread = number_at(interpreter + layout_.first_thread);
       thread != 0 && threads.size() < max_threads;
       thread = number_at(thread + layout_.next_thread)) {
    threads.push_back(thread);
  }
  std::ranges::reverse(threads);
  return threads;
}

uint64_t Interpreter::innermost_frame_of(uint64_t thread) const {
  const uint64_t pointer = number_at(thread + layout_.thread_frame);
  // In these two, a record on the C stack lies between.
  if (minor_ == 11 || minor_ == 12) return number_at(pointer + (minor_ == 11 ? 8 : 0));
  return pointer;
}

// Nothing for the frames that the interpreter puts in where C calls Python.
std::optional<StackFrame> Interpreter::describe(uint64_t frame) const {
  // From 3.14 on, the lowest bits are a tag.
  const uint64_t code = number_at(frame + layout_.frame_code) & ~uint64_t{3};
  if (number_at(code + object_type) != code_type_) return std::nullopt;
  StackFrame described{text_at(number_at(code + layout_.code_name)),
                       text_at(number_at(code + layout_.code_file))};
  if (described.file == "<shim>" || described.function == "<interpreter trampoline>" ||
      described.file == described.function)
    return std::nullopt;

  const uint64_t instruction = frame + layout_.frame_instruction;
  const int64_t offset =
      minor_ >= 11 ? static_cast<int64_t>(number_at(instruction) - code - layout_.code_instructions)
                   : int64_t{number_at<int32_t>(instruction)} * (minor_ == 10 ? 2 : 1);
  const uint64_t table = number_at(code + layout_.code_line_table);
  const uint64_t bytes = std::min(number_at(table + object_length), max_line_table_bytes);
  described.line = number_at<int32_t>(code + layout_.code_first_line) +
                   line_of_instruction(read(table + bytes_content, bytes), minor_, offset);
  return described;
}

std::vector<StackFrame> Interpreter::read_frames(uint64_t thread) const {
  std::vector<StackFrame> frames;
  uint64_t frame = innermost_frame_of(thread);
  for (size_t depth = 0; frame != 0 && depth < max_frames; ++depth) {
    if (auto described = describe(frame)) frames.push_back(std::move(*described));
    frame = number_at(frame + layout_.frame_caller);
  }
  return frames;
}

std::vector<std::vector<StackFrame>> Interpreter::read_threads() const {
  constexpr int max_tries = 5;
  std::vector<std::vector<StackFrame>> stacks;
  for (const uint64_t thread : list_threads()) {
    // A stack that changed meanwhile may be pieced together from several.
    std::vector<StackFrame> frames = read_frames(thread);
    for (int tries = 1; tries < max_tries; ++tries) {
      std::vector<StackFrame> again = read_frames(thread);
      if (again == frames && (!frames.empty() || !stacks.empty())) break;
      if (!again.empty()) frames = std::move(again);
    }
    stacks.push_back(std::move(frames));
  }
  return stacks;
}

std::optional<StackFrame> Interpreter::read_innermost_frame() const {
  const std::vector<uint64_t> threads = list_threads();
  return threads.empty() ? std::nullopt : describe(innermost_frame_of(threads.front()));
}

}  // namespace clusterctl
