#include "clusterctl/job/artifacts/host_stores.hpp"

#include <algorithm>

namespace clusterctl {
namespace {

Task<> unless_it_fails(Task<> work, std::string name, std::vector<SilentHost>& silent) {
  try {
    co_await work;
  } catch (const Error& error) {
    silent.push_back({std::move(name), error.what(), error.fix()});
  }
}

Task<> add_store(Fleet& fleet, size_t host, std::string job_id, HostStores& stores) {
  const ListGenerations request{std::move(job_id), true};
  auto answer = co_await ask_host(fleet, host, request);
  stores.by_host[host] = std::move(answer.message);
  for (const auto& hash : words(answer.text)) stores.holders[hash].push_back(host);
}

std::set<std::string> names_of(const std::vector<SilentHost>& silent) {
  std::set<std::string> names;
  for (const SilentHost& host : silent) names.insert(host.name);
  return names;
}

}  // namespace

Task<> on_hosts(const Fleet& fleet, std::vector<size_t>& hosts, std::vector<SilentHost>& silent,
                std::function<Task<>(size_t host)> work) {
  TaskGroup all;
  for (const size_t host : hosts)
    all.spawn(unless_it_fails(work(host), fleet.host(host).label, silent));
  co_await all.join();
  const std::set<std::string> failed = names_of(silent);
  std::erase_if(hosts, [&](size_t host) { return failed.contains(fleet.host(host).label); });
}

std::vector<size_t> hosts_to_ask(const Fleet& fleet, const JobView& job,
                                 const std::vector<SilentHost>& silent) {
  std::set<std::string> passed = names_of(silent);
  std::vector<size_t> hosts;
  const auto add = [&](size_t host) {
    if (passed.insert(fleet.host(host).label).second) hosts.push_back(host);
  };
  for (const auto& place : job.places) {
    if (place) add(*place);
  }
  for (size_t host = 0; host < fleet.size(); ++host) add(host);
  return hosts;
}

std::vector<GenerationInfo> HostStores::generations() const {
  std::map<std::pair<int, int>, GenerationInfo, std::greater<>> known;
  for (const auto& [host, stored] : by_host) {
    for (const GenerationInfo& one : stored.generations) {
      known.try_emplace({one.attempt, one.number}, one).first->second.is_final |= one.is_final;
    }
  }
  std::vector<GenerationInfo> all;
  for (const auto& [order, one] : known) all.push_back(one);
  return all;
}

bool HostStores::is_delivered(const GenerationInfo& generation) const {
  return std::ranges::any_of(by_host, [&](const auto& store) {
    return store.second.delivered && store.second.delivered->id() == generation.id();
  });
}

const std::vector<size_t>& HostStores::holders_of(const FileVersion& file) const {
  static const std::vector<size_t> none;
  const auto found = holders.find(hex_of(file.hash));
  return found != holders.end() ? found->second : none;
}

Task<HostStores> list_stores(Fleet& fleet, std::string job_id, std::vector<size_t>& hosts,
                             std::vector<SilentHost>& silent) {
  HostStores stores;
  const std::function<Task<>(size_t)> add = [&](size_t host) {
    return add_store(fleet, host, job_id, stores);
  };
  co_await on_hosts(fleet, hosts, silent, add);
  co_return stores;
}

Task<Generation> read_generation(Fleet& fleet, std::string job_id, const HostStores& stores,
                                 GenerationInfo wanted) {
  std::string why;
  for (const auto& [host, stored] : stores.by_host) {
    if (std::ranges::count(stored.generations, wanted.id(), &GenerationInfo::id) == 0) continue;
    try {
      const ReadManifest request{job_id, wanted};
      const auto answer = co_await ask_host(fleet, host, request);
      Generation generation = decode_manifest(answer.text);
      generation.info.is_final = wanted.is_final;
      co_return generation;
    } catch (const Error& error) {
      why = format_text("{}: {}", fleet.host(host).label, error.what());
    }
  }
  throw Error(format_text("no host can list the files of generation {}\n{}", wanted.number, why));
}

}  // namespace clusterctl
