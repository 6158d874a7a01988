// libFuzzer's way in. CLUSTERCTL_FUZZ names the target, whose seeds go into the folder that is the
// first argument. Without that variable, it lists the targets.
#include <unistd.h>

#include <cstdlib>

#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "tests/fuzz/target.hpp"

namespace {
void (*run_target)(const std::string&) = nullptr;
}

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" int LLVMFuzzerInitialize(const int* /*argc*/, char*** argv) {
  using namespace clusterctl;
  for (const fuzz::Target& target : fuzz::all_targets()) {
    if (variable("CLUSTERCTL_FUZZ").empty()) write_all(STDOUT_FILENO, target.name + "\n");
    if (target.name != variable("CLUSTERCTL_FUZZ")) continue;
    run_target = target.run;
    for (size_t i = 0; i < target.seeds.size() && is_folder((*argv)[1]); ++i) {
      replace_file(format_text("{}/seed-{}", (*argv)[1], i), target.seeds[i]);
    }
  }
  if (run_target == nullptr) std::exit(variable("CLUSTERCTL_FUZZ").empty() ? 0 : 2);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  run_target({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
