// The two ways of showing what `run` hears.
#pragma once

#include <array>
#include <set>

#include "clusterctl/ops/run/run.hpp"
#include "common/text/strings.hpp"
#include "common/wire/line_splitter.hpp"

namespace clusterctl {

// "HOST: line" as each line comes, which is what dshbak reads. Errors go to standard error.
class PrefixedOutput {
public:
  explicit PrefixedOutput(Strings hosts) : hosts_(std::move(hosts)), splitters_(hosts_.size()) {}

  void add(size_t host, const CommandOutput& output);
  void end(size_t host);

private:
  void show(size_t host, bool is_error, const Strings& lines) const;

  Strings hosts_;
  std::vector<std::array<LineSplitter, 2>> splitters_;
};

// Each host's output and errors, up to a limit. Hosts that have ended share equal texts.
class KeptOutput {
public:
  static constexpr size_t max_bytes = size_t{16} << 20U;

  explicit KeptOutput(size_t hosts) : kept_(hosts) {}

  void add(size_t host, const CommandOutput& output);
  void end(size_t host);
  // Once the host has ended.
  const std::string& text(size_t host, bool is_error) const;
  bool is_cut(size_t host) const { return kept_[host].is_cut; }

  // Each text once, under the hosts that gave it.
  void show_folded(const Strings& hosts) const;

private:
  struct Kept {
    std::array<std::string, 2> growing;
    std::array<const std::string*, 2> whole{};
    bool is_cut = false;
  };

  std::vector<Kept> kept_;
  std::set<std::string> texts_;
};

std::string run_json(const std::vector<HostRun>& hosts, const KeptOutput& output);

std::string dry_run_json(const Strings& hosts, const std::string& command);

}  // namespace clusterctl
