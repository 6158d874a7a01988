#pragma once

#include <CLI/CLI.hpp>
#include <list>
#include "clusterctl/cli/subcommand.hpp"

namespace clusterctl {

struct ParsedCommand {
  const SubcommandInfo* info;
  std::unique_ptr<Subcommand> command;
  CLI::App* app;
  Options options;
};

// Gives `chosen` what the job file has for it, and returns each such option's file and line.
// `path` is empty for the usual file, which need not exist.
Variables take_job_file(const std::string& path, ParsedCommand& chosen,
                        const std::list<ParsedCommand>& all);

}  // namespace clusterctl
