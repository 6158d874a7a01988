// What the hosts keep of a job's generations.
#pragma once

#include "clusterctl/job/state/find.hpp"
#include "common/generations/file_stream.hpp"

namespace clusterctl {

// For the requests that a text follows. It takes as long as the host shows life.
template <class Request>
Task<WithText<typename Request::Reply>> ask_host(Fleet& fleet, size_t host, Request request,
                                                 std::string text = {}) {
  auto session = co_await fleet.open(host);
  auto answer = co_await ask_with_text(*session, request, text);
  fleet.put_back(host, std::move(session));
  co_return answer;
}

// Runs `work` for each of these hosts at once. One that fails joins `silent`, and leaves `hosts`.
Task<> on_hosts(const Fleet& fleet, std::vector<size_t>& hosts, std::vector<SilentHost>& silent,
                std::function<Task<>(size_t host)> work);

// The fleet's hosts but for the silent: those of the job in their order, and then the others.
std::vector<size_t> hosts_to_ask(const Fleet& fleet, const JobView& job,
                                 const std::vector<SilentHost>& silent);

struct HostStores {
  std::map<size_t, StoredGenerations> by_host;
  std::map<std::string, std::vector<size_t>> holders;  // By the content's hash, in hexadecimal.

  // Each once, the newest first.
  std::vector<GenerationInfo> generations() const;
  bool is_delivered(const GenerationInfo& generation) const;
  const std::vector<size_t>& holders_of(const FileVersion& file) const;
};

Task<HostStores> list_stores(Fleet& fleet, std::string job_id, std::vector<size_t>& hosts,
                             std::vector<SilentHost>& silent);

// From the first host whose manifest is sound. Throws Error.
Task<Generation> read_generation(Fleet& fleet, std::string job_id, const HostStores& stores,
                                 GenerationInfo wanted);

}  // namespace clusterctl
