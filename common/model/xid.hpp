// The errors that NVIDIA's driver writes to the kernel's log. `check` and jobs both judge them by
// this table, which follows the immediate action in NVIDIA's Xid catalog.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>

namespace clusterctl {

enum class XidSeverity {
  harmless,  // It only informs, or follows from another error or from a killed program.
  notice,    // Worth a warning, but it ends no program.
  program,   // A program's own mistake.
  restart,   // It ends the program, and the GPU can run the next.
  fatal,     // The GPU needs a reset, or more.
};

struct XidKind {
  XidSeverity severity;
  std::string_view signature;
  std::string_view meaning;
  std::string_view fix;
};

namespace xid {

inline constexpr std::string_view reset =
    "reset the GPU or reboot; if it recurs, have the GPU replaced";
inline constexpr std::string_view reset_board =
    "reset all its GPUs and NVSwitches, or reboot; if it recurs, have the board checked";
inline constexpr std::string_view look_up = "look it up in NVIDIA's Xid catalog";

using enum XidSeverity;
inline constexpr XidKind off_the_bus{
    fatal, "xid.off_the_bus", "it fell off the bus",
    "power-cycle the host, and have that GPU's slot, power and cooling checked"};
inline constexpr XidKind uncontained{fatal, "xid.ecc", "a memory error that needs a reset", reset};
inline constexpr XidKind contained{restart, "xid.ecc", "a memory error that was contained",
                                   "reset the GPU once its jobs have ended"};
inline constexpr XidKind worn{notice, "xid.ecc", "its memory is being repaired, or often corrected",
                              "reset the GPU once its jobs have ended"};
inline constexpr XidKind link_down{fatal, "xid.nvlink", "an NVLink error", reset_board};
inline constexpr XidKind link_noise{notice, "xid.nvlink", "an NVLink error that was not fatal",
                                    "if it recurs, have the links checked"};
inline constexpr XidKind firmware{fatal, "xid.firmware", "its firmware stopped answering", reset};
inline constexpr XidKind hardware{fatal, "xid.hardware", "an error that needs a reset", reset};
inline constexpr XidKind power{fatal, "xid.hardware", "its power cable is not connected",
                               "check that GPU's power cables"};
inline constexpr XidKind recovery{fatal, "xid.recovery", "the driver asks for a recovery", reset};
inline constexpr XidKind recovered{harmless, "xid.recovery", "the driver needs no recovery", ""};
inline constexpr XidKind bad_access{
    program, "xid.program", "most likely a program's bad memory access",
    "debug that program with compute-sanitizer; suspect the GPU only if others do it too"};
inline constexpr XidKind engine{restart, "xid.engine", "an error that ended a program",
                                "run the program again; if it stays with one GPU, suspect that"};
inline constexpr XidKind information{harmless, "", "", ""};
inline constexpr XidKind unknown{notice, "", "a driver error", look_up};

struct Row {
  int first;
  int last;
  const XidKind* kind;
};

inline constexpr auto table = std::to_array<Row>({
    {8, 8, &engine},          {11, 11, &engine},        {13, 13, &bad_access},
    {25, 25, &engine},        {31, 31, &bad_access},    {32, 32, &engine},
    {37, 38, &information},   {39, 41, &engine},        {43, 45, &information},
    {46, 46, &hardware},      {48, 48, &uncontained},   {54, 54, &power},
    {60, 60, &engine},        {62, 62, &firmware},      {63, 63, &worn},
    {64, 64, &uncontained},   {66, 67, &information},   {68, 72, &engine},
    {74, 74, &link_down},     {75, 77, &engine},        {79, 79, &off_the_bus},
    {80, 80, &engine},        {82, 86, &engine},        {88, 89, &engine},
    {92, 92, &worn},          {93, 93, &information},   {94, 94, &contained},
    {95, 95, &uncontained},   {96, 105, &engine},       {106, 107, &information},
    {109, 110, &hardware},    {119, 120, &firmware},    {121, 121, &information},
    {126, 135, &engine},      {136, 136, &link_down},   {137, 137, &information},
    {139, 139, &engine},      {140, 140, &uncontained}, {141, 141, &information},
    {143, 143, &hardware},    {144, 150, &link_down},   {151, 151, &hardware},
    {152, 153, &information}, {154, 154, &recovery},    {155, 156, &link_down},
    {157, 157, &information}, {158, 158, &hardware},    {160, 161, &information},
});

// For some codes the driver says in the line how bad it is.
inline const XidKind* kind_of(int code, std::string_view details) {
  const auto says = [&](std::string_view words) { return details.find(words) != details.npos; };
  const auto* row = std::ranges::find_if(
      table, [&](const Row& one) { return one.first <= code && code <= one.last; });
  if (row == table.end()) return &unknown;
  if (row->kind == &link_down && says("Nonfatal")) return &link_noise;
  if (row->kind == &contained && says("RST: Yes")) return &uncontained;
  if (row->kind == &recovery && says("to 0x0 ")) return &recovered;
  return row->kind;
}

}  // namespace xid

struct GpuError {
  const XidKind* kind = nullptr;
  int code = 0;              // 0 where the line has none.
  std::string_view address;  // Of a GPU, such as "0000:3b:00". Empty where the line names none.
  bool is_of_switch = false;
  std::string_view text;  // The line, without its time stamp.

  // nvidia-smi writes that address as "00000000:3B:00.0".
  bool concerns(std::string_view bus_id) const {
    bus_id = bus_id.substr(0, bus_id.find('.'));
    const auto same = [](char one, char other) { return (one | 0x20) == (other | 0x20); };
    return !address.empty() && bus_id.size() >= address.size() &&
           std::ranges::equal(bus_id.substr(bus_id.size() - address.size()), address, same);
  }
};

// Reads "NVRM: Xid (PCI:0000:3b:00): 79, ...", a switch's "SXid", or a call that failed for want of
// a reset. The result points into `line`.
inline std::optional<GpuError> gpu_error_in(std::string_view line) {
  const auto says = [&](std::string_view words) { return line.find(words) != line.npos; };
  const size_t start = line.find("Xid (");
  const size_t close = line.find("): ", start);
  if (close == line.npos) {
    if (!says("NVRM:") || !says("NV_ERR_RESET_REQUIRED")) return std::nullopt;
    return GpuError{.kind = &xid::recovery, .text = line.substr(line.find("NVRM:"))};
  }
  GpuError error{.is_of_switch = start > 0 && line[start - 1] == 'S'};
  error.text = line.substr(error.is_of_switch ? start - 1 : start);
  const std::string_view details = line.substr(close + 3);
  std::from_chars(details.data(), details.data() + details.size(), error.code);
  if (error.is_of_switch) {
    // Lines of data follow the one that says how bad it is.
    error.kind = says(", Fatal")       ? &xid::link_down
                 : says(", Non-fatal") ? &xid::link_noise
                                       : &xid::information;
    return error;
  }
  // Under MIG, the instance follows: "PCI:0000:01:00 GPU-I:05".
  error.address = line.substr(start + 5, line.find_first_of(" .)", start + 5) - start - 5);
  if (error.address.starts_with("PCI:")) error.address.remove_prefix(4);
  error.kind = xid::kind_of(error.code, details);
  return error;
}

}  // namespace clusterctl
