#include "clusterctl/health/deep/probe_job.hpp"

#include "clusterctl/job/preflight/verify_network.hpp"
#include "clusterctl/job/state/watch.hpp"
#include "common/model/file_requests.hpp"
#include "common/model/log_requests.hpp"
#include "common/wire/log_line.hpp"

namespace clusterctl {
namespace {

constexpr Duration probe_limit = 180s;
constexpr Duration call_off_limit = 30s;
constexpr int64_t max_log_bytes = int64_t{1} << 20;

void add_once(std::string& list, const std::string& item) {
  if (!contains(list, item) && list.size() < 100)
    list += (list.empty() ? "" : ", ") + item.substr(0, 40);
}

Task<> read_logs(Fleet& fleet, const Plan& plan, const Job& job, ProbeOutput& output) {
  for (size_t i = 0; i < plan.hosts.size(); ++i) {
    const JobHost& host = plan.hosts[i].ranks;
    for (int rank = host.first_rank; rank < host.first_rank + host.ranks; ++rank) {
      const ReadLogs request{.run = job.run(),
                             .index = static_cast<int>(i),
                             .cursors = {{rank}},
                             .max_bytes = max_log_bytes};
      const LogChunks reply = co_await fleet.ask(plan.hosts[i].host, request);
      for (const auto& line : split(reply.attachment, '\n'))
        read_probe_line(decode_log_line(line).text, rank, output);
    }
  }
}

}  // namespace

void read_probe_line(std::string_view line, size_t rank, ProbeOutput& output) {
  constexpr std::string_view network = "NCCL INFO Using network ";
  const Strings fields = words(line);
  if (fields.size() == 3 && fields[0] == "@probe") {
    output.ranks.at(rank)[fields[1]] = parse_integer(fields[2]).value_or(0);
  } else if (const size_t at = line.find(network); at != std::string_view::npos) {
    add_once(output.network, std::string(trim(line.substr(at + network.size()))));
  } else if (const size_t via = line.find(" via ");
             via != std::string_view::npos && contains(line, "NCCL INFO Channel")) {
    // "via P2P/CUMEM", "via SHM/direct/direct" or "via NET/IB/0/GDRDMA".
    add_once(output.paths, split(line.substr(via + 5), '/').front());
    if (contains(line, "GDRDMA")) add_once(output.paths, "GPUDirect");
  }
}

struct Probes::Probe {
  Plan plan;
  JobView job;
  ProbeOutput output;
  std::exception_ptr failure;
  bool is_removed = false;
  Event removed;
};

Probes::Probes(Fleet& fleet, JobRequest request, std::vector<Signature> signatures)
    : fleet_(fleet),
      request_(std::move(request)),
      launch_secrets_{.signatures = std::move(signatures)} {
  request_.name = "check-deep";
  request_.mpi = true;
  request_.variables["NCCL_DEBUG"] = "INFO";
  // Frees the GPUs of a probe that hangs after the controller was killed.
  request_.hang_timeout_ms = (probe_limit + call_off_limit).count();
}

Task<ProbeOutput> Probes::run(Placement placement, int64_t test_mib) {
  JobRequest request = request_;
  request.program = {std::string(trainer_program), "probe", placement.on_gpus ? "cuda" : "cpu",
                     std::to_string(test_mib)};
  const Network network = co_await verify_network(fleet_, placement, request.interfaces);
  const auto probe = std::make_shared<Probe>();
  probe->plan = make_plan(placement, network, request);
  probe->job.job = new_job(probe->plan);
  for (const PlannedHost& host : probe->plan.hosts) probe->job.places.emplace_back(host.host);
  probe->output.ranks.resize(probe->plan.ranks);

  running_.spawn(run_to_completion(probe));
  while (!probe->is_removed) co_await probe->removed.wait();
  if (probe->failure) std::rethrow_exception(probe->failure);
  for (const auto& told : probe->output.ranks) {
    if (!told.contains("wrong"))
      throw Error("the probe reported no result", "run clusterctl bootstrap");
  }
  co_return std::move(probe->output);
}

Task<bool> Probes::cancel() {
  is_cancelled_ = true;
  cancelled_.notify();
  return running_.join(after(call_off_limit));
}

Task<> Probes::run_to_completion(std::shared_ptr<Probe> probe) {
  try {
    co_await run_and_read(*probe);
  } catch (const std::exception&) {
    probe->failure = std::current_exception();
  }
  const RemoveJobs removal{.job_ids = {probe->job.job.id}, .keeps_code_and_data = true};
  for (const PlannedHost& host : probe->plan.hosts)
    co_await fleet_.ask_if_possible(host.host, removal);
  probe->is_removed = true;
  probe->removed.notify();
}

Task<> Probes::run_and_read(Probe& probe) {
  co_await start_job(fleet_, probe.plan, probe.job.job, launch_secrets_);
  std::optional<JobView> ended;
  co_await race(give_up_waiting(), store_result(wait_until_gone(fleet_, probe.job), ended));
  if (!ended) {
    co_await stop_job(fleet_, probe.job, 1s);
    throw Error(format_text("it hung for {} s", in_seconds(probe_limit)),
                "look for Xid lines in dmesg");
  }
  if (ended->status.state != JobState::succeeded) {
    const Cause cause = ended->status.cause.value_or(Cause{.message = "it was stopped"});
    throw Error(cause.message, cause.fix);
  }
  co_await read_logs(fleet_, probe.plan, probe.job.job, probe.output);
}

Task<> Probes::give_up_waiting() {
  if (!is_cancelled_) co_await cancelled_.wait(after(probe_limit));
}

}  // namespace clusterctl
