#include "agent/job/output/upload.hpp"

#include "agent/link/tls.hpp"
#include "agent/store/layout.hpp"
#include "agent/store/output_store.hpp"
#include "common/transfer/source.hpp"

namespace clusterctl {
namespace {

Task<> send_results(const Job& job, RpcStream& supervisor) {
  const std::string files = outputs_of(make_job_folder(job.id));
  // The supervisor finds the trainer's by itself.
  Strings folders = {files + "/model", files + "/output"};
  if (job.request.runs_trainer()) folders.clear();
  const Source source = co_await read_source(std::move(folders));
  co_await send_source(supervisor, source);
}

}  // namespace

Task<> upload_output(const StartRunner& start, std::string address, int port) {
  const auto supervisor = co_await call_member(address, port, start.secret);
  supervisor->send(pack(Greet{start.index}));
  co_await supervisor->expect<Done>();
  try {
    co_await send_results(start.job, *supervisor);
  } catch (const Error& error) {
    supervisor->send(pack(RpcError{error.what(), error.fix()}));
  }
  co_await await_close(*supervisor);
}

}  // namespace clusterctl
