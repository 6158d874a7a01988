#include "agent/environment/network_setup.hpp"

#include "common/os/files.hpp"

namespace clusterctl {
namespace {

constexpr std::array respected_settings = {"CUDA_VISIBLE_DEVICES", "NCCL_IB_DISABLE",
                                           "NCCL_IB_HCA",          "NCCL_NET",
                                           "NCCL_NET_PLUGIN",      "OMPI_MCA_btl_tcp_if_exclude"};

constexpr std::array network_library_names = {"libibverbs.so.1",    "libfabric.so.1",
                                              "libcudart.so",       "libnccl-net.so",
                                              "libnccl-net-ofi.so", "libnccl-net-aws-ofi.so"};

// Both NCCL and Open MPI have NAME=VALUE lines, and let a variable outrank them.
void add_settings_file(const std::string& path, const std::string& prefix, Variables& variables) {
  for (const auto& line : split(read_file(path).value_or(""), '\n')) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    variables.try_emplace(format_text("{}{}", prefix, trim(line.substr(0, equals))),
                          trim(line.substr(equals + 1)));
  }
}

}  // namespace

std::string loadable_libraries(const std::string& root, const Strings& folders) {
  std::string known = read_file(root + "/etc/ld.so.cache").value_or("");
  for (const auto& folder : folders) {
    if (folder.empty()) continue;
    for (const auto& name : list_folder(root + folder)) known += "/" + name + '\0';
  }
  return known;
}

void read_network_setup(const std::string& root, Variables variables, EnvironmentFacts& facts) {
  const auto prefix_of = [](const std::string& program) {
    return program.empty() ? "" : parent_folder(parent_folder(real_path(program)));
  };
  const std::string home = root + variables["HOME"];
  for (const auto& file : {home + "/.nccl.conf", root + "/etc/nccl.conf"}) {
    add_settings_file(file, "", variables);
  }
  Strings mpi_files = glob_paths(root + "/etc/openmpi*/openmpi-mca-params.conf");
  mpi_files.push_back(home + "/.openmpi/mca-params.conf");
  mpi_files.push_back(root + prefix_of(facts.mpirun) + "/etc/openmpi-mca-params.conf");
  for (const auto& file : mpi_files) add_settings_file(file, "OMPI_MCA_", variables);
  for (const char* name : respected_settings) {
    if (variables.contains(name)) facts.settings[name] = variables.at(name);
  }

  Strings folders = split(variables["LD_LIBRARY_PATH"], ':');
  // Conda's programs look beside themselves, and a runtime brings what a host may lack.
  const std::string prefix = prefix_of(facts.program ? facts.program->path : facts.trainer);
  if (is_folder(root + prefix + "/conda-meta")) folders.push_back(prefix + "/lib");
  folders.insert(folders.end(),
                 {prefix + "/lib/verbs", prefix + "/lib/cudart", "/usr/lib64", "/usr/lib"});
  const std::string known = loadable_libraries(root, folders);
  for (const char* name : network_library_names) {
    if (contains(known, format_text("/{}", name) + '\0'))
      facts.network_libraries.emplace_back(name);
  }
}

}  // namespace clusterctl
