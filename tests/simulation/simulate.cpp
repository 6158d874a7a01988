// simulate COUNT [FIRST_SEED]: runs that many histories, and fails if any of them goes wrong.
#include <iostream>

#include "tests/simulation/history.hpp"

int main(int argc, char** argv) {
  using namespace clusterctl::simulation;
  const auto number = [&](int place, uint32_t otherwise) {
    return place < argc ? static_cast<uint32_t>(std::strtoul(argv[place], nullptr, 10)) : otherwise;
  };
  const uint32_t count = number(1, 100'000);
  const uint32_t first = number(2, 0);
  int64_t faults = 0;
  int64_t terms = 0;
  int64_t attempts = 0;
  int resumes = 0;
  int due = 0;
  int overlaps = 0;
  int stalls = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const Outcome outcome = run_history(seed);
    faults += outcome.faults;
    terms += outcome.terms;
    attempts += outcome.attempts;
    resumes += outcome.was_resumed ? 1 : 0;
    due += outcome.was_progress_due ? 1 : 0;
    if (!outcome.overlap.empty()) {
      ++overlaps;
      std::cout << "seed " << seed << ": " << outcome.overlap << "\n";
    } else if (outcome.was_progress_due && !outcome.has_progressed) {
      ++stalls;
      std::cout << "seed " << seed << ": a majority was connected, and no attempt started\n";
    }
  }
  std::cout << count << " histories: " << faults << " faults and commands, " << terms << " terms, "
            << attempts << " attempts, " << resumes << " resumes; " << overlaps << " overlaps; "
            << stalls << " without progress, of " << due << " with a majority\n";
  return overlaps + stalls > 0 || count == 0 ? 1 : 0;
}
