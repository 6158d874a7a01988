#include "agent/job/output/collection.hpp"

#include <filesystem>

#include "agent/job/output/archives.hpp"
#include "agent/link/tls.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/output_store.hpp"
#include "common/async/sockets.hpp"
#include "common/os/files.hpp"
#include "common/tools/s3.hpp"
#include "common/transfer/receiver.hpp"

namespace clusterctl {
namespace {

constexpr Duration calling_limit = 30s;

class Collector {
public:
  Collector(const StartSupervisor& start, const OutputCollection& collection, Target target)
      : start_(start), collection_(collection), target_(std::move(target)) {}

  Task<> run(OutputStatus& output_status) {
    Fd socket = listen_tcp(start_.address());
    const int port = Endpoint::local_end_of(socket.get()).port();
    tasks_.spawn(serve_connections(std::move(socket), std::bind_front(&Collector::admit, this)));
    std::vector<bool> is_requested;
    for (const int member : collection_.members)
      is_requested.push_back(collection_.request_upload(member, port));
    const Deadline deadline = after(calling_limit);
    for (size_t slot = collection_.members.size(); slot-- > 0;) {
      const int member = collection_.members[slot];
      while (is_requested[slot] && !callers_.contains(member) && Clock::now() < deadline) {
        co_await called_.wait(deadline);
      }
      const std::string& host = collection_.job.hosts[slot].name;
      try {
        if (!callers_.contains(member)) throw Error("its runner is gone");
        co_await take_results(*callers_[member]);
      } catch (const Error& error) {
        output_status.missing.push_back(format_text("{}: {}", host, error.what()));
      }
      callers_.erase(member);
    }
  }

private:
  Task<> admit(Fd socket) {
    auto runner = co_await open_rpc_stream(std::make_unique<FdStream>(std::move(socket)),
                                           TlsRole::server, start_.secret);
    const Greet greeting = co_await runner->expect<Greet>();
    callers_.try_emplace(greeting.member, std::move(runner));
    called_.notify();
  }

  Task<> take_results(RpcStream& runner) {
    runner.send(pack(Done{}));
    Manifest manifest = co_await receive_manifest(runner);
    Receiver receiver(std::move(manifest), target_);
    co_await receiver.compare();
    const Tally untold = [](int64_t) {};
    co_await receiver.receive(runner, untold);
  }

  const StartSupervisor& start_;
  const OutputCollection& collection_;
  Target target_;
  std::map<int, std::unique_ptr<RpcStream>> callers_;
  Event called_;
  TaskGroup tasks_;
};

Task<> gather_and_pack(const StartSupervisor& start, const OutputCollection& collection,
                       OutputStatus& output_status) {
  const Job& job = collection.job;
  const std::string job_folder = make_job_folder(job.id);
  // An earlier attempt's must not pass for this one's.
  std::filesystem::remove_all(archives_of(job_folder));
  const TemporaryFolder merged({job_folder});
  Collector collector(
      start, collection,
      {.folder = merged.path(), .link_dest = outputs_of(job_folder), .trusts_sender = false});
  co_await collector.run(output_status);
  if (job.request.runs_trainer()) co_await add_trainer_results(job, merged.path());
  output_status.has_model = !files_below(merged.path() + "/model").empty();
  co_await pack_archives(merged.path(), archives_of(job_folder));
  output_status.is_packed = true;
}

}  // namespace

Task<OutputStatus> deliver_output(const StartSupervisor& start, OutputCollection collection) {
  const Job& job = collection.job;
  OutputStatus output_status;
  try {
    co_await gather_and_pack(start, collection, output_status);
    if (!job.request.hosts_send_output) co_return output_status;
    const Tool aws = find_aws(aws_settings(job.request, start.secrets));
    for (const std::string_view name : {model_archive, output_archive}) {
      co_await copy_object(aws, format_text("{}/{}", archives_of(make_job_folder(job.id)), name),
                           format_text("{}/output/{}", output_of(job), name));
    }
    output_status.is_sent = true;
  } catch (const std::exception& error) {
    output_status.problem =
        format_text("{}: {}", start.members().at(start.member).name, error.what());
  }
  co_return output_status;
}

}  // namespace clusterctl
