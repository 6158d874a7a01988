#include "agent/job/runner/nccl_ras.hpp"

#include <algorithm>

#include "common/async/sockets.hpp"
#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

constexpr const char* address_variable = "NCCL_RAS_ADDR";
constexpr Duration ras_limit = 5s;
constexpr size_t max_report_bytes = 65536;
constexpr size_t max_lines = 60;

// RAS hangs up after its report.
Task<std::string> query(int port) {
  const auto ras = co_await connect_tcp(Endpoint::parse("127.0.0.1", port).value());
  co_await ras->write("TIMEOUT 2\nSTATUS\n");
  std::string report;
  while (report.size() < max_report_bytes) {
    const std::string more = co_await ras->read();
    if (more.empty()) break;
    report += more;
  }
  co_return report;
}

}  // namespace

int choose_ras_port(const Variables& users, Variables& variables) {
  if (users.contains(address_variable)) variables[address_variable] = users.at(address_variable);
  if (!variables.contains(address_variable))
    variables[address_variable] = format_text("127.0.0.1:{}", free_port());
  const Strings parts = split(variables[address_variable], ':');
  const bool is_local = parts.size() == 2 && (parts[0] == "127.0.0.1" || parts[0] == "localhost");
  return is_local ? static_cast<int>(parse_integer(parts[1]).value_or(0)) : 0;
}

Task<Strings> read_ras_problems(int port) {
  std::string report;
  try {
    report = co_await within(ras_limit, query(port));
  } catch (const Error&) {
    co_return Strings();
  }
  Strings problems;
  bool is_below_heading = false;
  for (const auto& line : split(report, '\n')) {
    const bool is_heading = line == "Errors" || line == "Warnings";
    is_below_heading |= is_heading;
    if (is_below_heading && !is_heading && line.find_first_not_of("= ") != std::string::npos &&
        problems.size() < max_lines) {
      problems.push_back(printable(line));
    }
  }
  co_return problems;
}

}  // namespace clusterctl
