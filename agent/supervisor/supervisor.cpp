#include "agent/supervisor/supervisor.hpp"

#include <csignal>

#include "agent/link/local_socket.hpp"
#include "agent/link/tls.hpp"
#include "agent/store/layout.hpp"
#include "agent/supervisor/job_machine.hpp"
#include "common/async/sockets.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration greeting_limit = 8s;
constexpr Duration joining_limit = 35s;
constexpr Duration starting_limit = 180s;

// Connects a JobMachine to the keepers, the clock and the disk.
class Supervisor {
public:
  explicit Supervisor(const StartSupervisor& request)
      : secret_(request.secret),
        control_(claim_name(control_socket_name(request.job.run(), supervisor_index))),
        listener_(listen_tcp(request.address)),
        folder_(make_writer_folder(request.job, supervisor_index)),
        record_{.job = request.job, .index = supervisor_index},
        machine_(request.job),
        links_(request.job.hosts.size()) {
    if (!control_) throw Error("job " + request.job.id + " already has a supervisor");
    write_record(folder_, record_);
  }

  int port() const { return Endpoint::local_end_of(listener_.fd()).port(); }

  Task<> run() {
    const SignalHandler on_termination({SIGTERM, SIGINT, SIGHUP}, [this] { stop({}); });
    TaskGroup tasks;
    tasks.spawn(accept_keepers());
    tasks.spawn(accept_local_requests());
    tasks.spawn(send_heartbeats());
    tasks.spawn(expire_after(joining_limit, &JobMachine::expire_joining));
    tasks.spawn(expire_after(starting_limit, &JobMachine::expire_starting));
    while (!machine_.is_ending()) co_await changed_.wait();
    tasks.spawn(expire_after(machine_.grace() + longest_silence, &JobMachine::expire_ending));
    while (!has_ended(record_.status.state)) co_await changed_.wait();
    // Each keeper hangs up once it has the final status.
    const Deadline deadline = after(5s);
    while (linked_ > 0 && Clock::now() < deadline) co_await changed_.wait(deadline);
  }

private:
  void stop(const StopJob& request) {
    machine_.stop(request);
    carry_out_orders();
  }

  void carry_out_orders() {
    for (auto& [keeper, order] : machine_.take_orders()) {
      if (order.action == Action::record_status) record(order.status);
      send(keeper, order);
    }
    changed_.notify();
  }

  void record(JobStatus& status) {
    if (has_ended(status.state)) status.ended_us = wall_clock_us();
    record_.status = status;
    // On a full disk the job goes on, and the keepers' records still tell its state.
    try_write_record(folder_, record_);
  }

  void send(int keeper, const Order& order) {
    const Frame frame = pack(order);
    for (int i = 0; i < std::ssize(links_); ++i) {
      if (links_[i] && (keeper == every_keeper || keeper == i)) links_[i]->send(frame);
    }
  }

  Task<> expire_after(Duration limit, void (JobMachine::*expire)()) {
    co_await sleep_for(limit);
    (machine_.*expire)();
    carry_out_orders();
  }

  Task<> send_heartbeats() {
    while (true) {
      co_await sleep_for(heartbeat_period);
      send(every_keeper, {});
    }
  }

  Task<> accept_keepers() {
    TaskGroup callers;
    while (true) {
      Fd socket = co_await accept_from(listener_);
      callers.spawn(serve_keeper(std::move(socket)));
    }
  }

  // Admits a caller that knows the secret and claims a free place.
  Task<Report> admit(Fd socket) {
    auto stream =
        co_await secure(std::make_unique<FdStream>(std::move(socket)), TlsRole::server, secret_);
    auto link = std::make_unique<Channel>(std::move(stream));
    Report report = co_await link->expect<Report>();
    if (report.news != News::joined || report.index < 0 || report.index >= std::ssize(links_) ||
        links_[report.index] || has_ended(record_.status.state)) {
      throw Error("not a keeper that this job waits for");
    }
    links_[report.index] = std::move(link);
    co_return report;
  }

  // A stranger's exception ends here: nobody joins the group that runs this.
  Task<> serve_keeper(Fd socket) {
    Report report = co_await within(greeting_limit, admit(std::move(socket)));
    const int index = report.index;
    ++linked_;
    std::string why;
    try {
      while (true) {
        report.index = index;
        machine_.hear(report);
        carry_out_orders();
        report = co_await within(longest_silence, links_[index]->expect<Report>());
      }
    } catch (const Timeout&) {
      why = compose("its keeper was silent for {} s", in_seconds(longest_silence));
    } catch (const Error&) {
      why = "its keeper was killed, or the host went down";
    }
    links_[index].reset();
    --linked_;
    machine_.lose_keeper(index, why);
    carry_out_orders();
  }

  Task<> accept_local_requests() {
    TaskGroup callers;
    while (true) {
      auto caller = co_await accept_own_user(*control_);
      callers.spawn(within(greeting_limit, answer_local_request(std::move(caller))));
    }
  }

  Task<> answer_local_request(std::unique_ptr<Channel> caller) {
    const auto frame = co_await caller->receive();
    if (!frame) co_return;  // Someone only wanted to know that we live.
    caller->send(Done{});
    if (frame->kind == StopJob::kind) {
      co_await caller->flush();  // Stopping may be the last thing that we do.
      stop(unpack<StopJob>(*frame));
    } else {
      const auto request = unpack<StartDaemon>(*frame);
      send(request.index, {.action = Action::start_daemon, .daemon_arguments = request.arguments});
      co_await caller->flush();
    }
  }

  std::string secret_;
  std::unique_ptr<Watched> control_;
  Watched listener_;
  std::string folder_;
  JobRecord record_;
  JobMachine machine_;
  std::vector<std::unique_ptr<Channel>> links_;
  int linked_ = 0;
  Event changed_;
};

}  // namespace

Task<> supervise_job(Fd starter) {
  Channel channel(std::move(starter));
  const auto request = co_await within(greeting_limit, channel.expect<StartSupervisor>());
  std::optional<Supervisor> supervisor;
  try {
    supervisor.emplace(request);
    channel.send(Listening{supervisor->port()});
  } catch (const Error& error) {
    channel.send(Refusal{error.what(), error.fix()});
  }
  // The job must not depend on whether the starter is still there to hear the answer.
  co_await (supervisor ? supervisor->run() : channel.flush());
}

}  // namespace clusterctl
