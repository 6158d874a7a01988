#pragma once

#include "common/model/container.hpp"
#include "common/model/facts.hpp"

namespace clusterctl {

struct FactsReply {
  static constexpr std::string_view kind = "facts";
  HostFacts facts;
};

struct CheckScript {
  std::string name;
  std::string text;
};

struct GatherFacts {
  static constexpr std::string_view kind = "gather_facts";
  using Reply = FactsReply;
  std::string environment;            // As given to --env.
  std::string default_trainer;        // Beside the controller.
  std::vector<std::string> runtimes;  // The ids of the controller's own, the preferred first.
  int64_t timeout_ms = 0;
  std::optional<WantedProgram> program;  // To look for in place of the trainer.
  std::vector<CheckScript> scripts;
  std::optional<ContainerRequest> container;  // To look for the program in.
  std::optional<std::string> library_path;    // The job's own LD_LIBRARY_PATH.
  std::string python_bundle;                  // To activate on top of the environment.
};

}  // namespace clusterctl
