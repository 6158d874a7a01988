#include "clusterctl/cloud/ec2/console_keys.hpp"

#include "clusterctl/cloud/ec2/api.hpp"
#include "common/digest/digest.hpp"

namespace clusterctl {
namespace {

// Other lines may get between them, and the console may put a prefix on each.
Strings keys_in(const std::string& console) {
  const size_t start = console.rfind("BEGIN SSH HOST KEY KEYS");
  const size_t end = console.find("END SSH HOST KEY KEYS", start);
  if (end == std::string::npos) return {};
  const Strings printed = words(console.substr(start, end - start));
  Strings keys;
  for (size_t i = 1; i < printed.size(); ++i) {
    if (!printed[i].starts_with("AAAA")) continue;
    std::string key = from_base64(printed[i]);
    if (key.size() > 4 && key.substr(4).starts_with(printed[i - 1])) keys.push_back(std::move(key));
  }
  return keys;
}

Task<> await_keys(const Ec2& ec2, std::string id, Semaphore& calls, Deadline deadline,
                  std::map<std::string, Strings>& found) {
  const Json input = {{"InstanceId", id}, {"Latest", true}};
  while (true) {
    Json answer;
    try {
      const auto permit = co_await calls.acquire();
      answer = co_await ec2.call("get-console-output", input, RetryPolicy::fresh_ids);
    } catch (const AwsError&) {
      co_return;  // Old instance types lack it, and not every user may ask.
    }
    if (Strings keys = keys_in(text_at(answer, "/Output")); !keys.empty()) {
      found[id] = std::move(keys);
      co_return;
    }
    if (after(5s) > deadline) co_return;
    co_await sleep_for(5s);
  }
}

}  // namespace

Task<std::map<std::string, Strings>> read_console_keys(Variables aws_settings, Strings instances,
                                                       Duration limit) {
  const Ec2 ec2(std::move(aws_settings));
  std::map<std::string, Strings> found;
  Semaphore calls(8);
  TaskGroup all;
  for (const auto& id : instances) all.spawn(await_keys(ec2, id, calls, after(limit), found));
  co_await all.join();
  co_return found;
}

}  // namespace clusterctl
