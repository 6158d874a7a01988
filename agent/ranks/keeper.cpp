#include "agent/ranks/keeper.hpp"

#include <csignal>

#include "agent/environment/activate.hpp"
#include "agent/link/local_socket.hpp"
#include "agent/link/tls.hpp"
#include "agent/ranks/descendants.hpp"
#include "agent/ranks/launcher.hpp"
#include "agent/ranks/local_ranks.hpp"
#include "agent/store/layout.hpp"
#include "common/async/sockets.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration joining_limit = 15s;
constexpr Duration activation_limit = 120s;

Task<std::unique_ptr<Channel>> call_supervisor(const StartKeeper& job) {
  const auto supervisor = Endpoint::parse(job.supervisor_address, job.supervisor_port);
  if (!supervisor) throw Error(job.supervisor_address + " is not an IP address");
  auto plain = co_await connect_tcp(*supervisor, Endpoint::parse(job.host.address, 0));
  auto stream = co_await secure(std::move(plain), TlsRole::client, job.secret);
  co_return std::make_unique<Channel>(std::move(stream));
}

class Keeper {
public:
  Keeper(const StartKeeper& job, std::unique_ptr<Channel> link)
      : job_(job),
        link_(std::move(link)),
        control_(claim_name(control_socket_name(job.job.run(), job.index))),
        folder_(make_writer_folder(job.job, job.index)),
        record_{.job = job.job, .index = job.index},
        log_(log_path(folder_, launcher_rank)) {
    if (!control_) throw Error("job " + job.job.id + " already has this keeper");
    write_record(folder_, record_);
  }

  Task<> run() {
    adopt_orphans();
    const SignalHandler on_termination({SIGTERM, SIGINT, SIGHUP}, [this] {
      report_failure(Error("its keeper was told to end; the host may be shutting down"));
      begin_ending();
    });
    report({.news = News::joined});
    background_.spawn(send_heartbeats());
    background_.spawn(accept_local_requests());
    preparation_.emplace().spawn(prepare());

    co_await obey_orders();
    begin_ending();
    co_await ending_.join();
    co_await outlive_descendants(SIGKILL, 5s);
    try_write_record(folder_, record_);
  }

private:
  void report(Report report) {
    if (report.news == News::rank_ended) record_.rank_ends.push_back(report.rank_end);
    report.index = job_.index;
    link_->send(report);
  }

  void report_failure(const Error& error) {
    report({.news = News::host_failed, .cause = {.message = error.what(), .fix = error.fix()}});
  }

  Task<> prepare() {
    try {
      Environment environment = co_await activate(job_.job.request.environment, activation_limit);
      Variables& variables = environment.variables;
      for (const auto& [name, value] : job_.host.variables) variables[name] = value;
      variables[run_variable] = job_.job.run();
      variables["CLUSTERCTL_JOB"] = job_.job.id;
      variables["CLUSTERCTL_JOB_FOLDER"] = job_folder_of(folder_);
      launcher_.emplace(job_, variables, log_);
      ranks_.emplace(job_, folder_, variables, [this](const Report& news) { report(news); });
      report({.news = News::ready});
    } catch (const Error& error) {
      report_failure(error);
    }
  }

  // Returns once the job's final status is in `record_`.
  Task<> obey_orders() {
    std::string why;
    try {
      while (!has_ended(record_.status.state)) {
        obey(co_await within(longest_silence, link_->expect<Order>()));
      }
      co_return;
    } catch (const Timeout&) {
      why = compose("was silent for {} s", in_seconds(longest_silence));
    } catch (const Error&) {
      why = "was killed, or its host went down";
    }
    log_.note(compose("clusterctl: ending this host's ranks: the job's supervisor {}", why));
    const Cause cause{.host = job_.job.hosts.front().name,
                      .message = "the job's supervisor " + why,
                      .fix = "run clusterctl check to see whether that host is down or cut off"};
    record_.status = {JobState::lost, cause, wall_clock_us()};
  }

  void obey(const Order& order) {
    switch (order.action) {
      case Action::heartbeat:
        break;
      case Action::start_mpirun:
      case Action::start_daemon:
        if (launcher_ && !is_ending_) background_.spawn(run_launcher(order));
        break;
      case Action::end_ranks:
        begin_ending(order.grace_ms);
        break;
      case Action::record_status:
        record_.status = order.status;
        try_write_record(folder_, record_);
        break;
    }
  }

  Task<> run_launcher(Order order) {
    try {
      if (order.action == Action::start_mpirun) {
        launcher_->start_mpirun();
      } else {
        launcher_->start_daemon(order.daemon_arguments);
      }
      const ExitStatus status = co_await launcher_->wait();
      if (status.ok()) co_return;
      const std::string words = log_.error().empty() ? "" : ": " + log_.error();
      report(
          {.news = status.signal != 0 ? News::launcher_killed : News::launcher_failed,
           .cause = {.message = compose("{} {}{}", launcher_->name(), status.describe(), words)}});
    } catch (const Error& error) {
      report_failure(error);
    }
  }

  void begin_ending(int64_t grace_ms = short_grace_ms) {
    if (std::exchange(is_ending_, true)) return;
    preparation_.reset();
    ending_.spawn(end_ranks(Duration(grace_ms)));
  }

  Task<> end_ranks(Duration grace) {
    if (ranks_) co_await ranks_->end(launcher_->pid(), grace);
    report({.news = News::ranks_gone});
  }

  Task<> send_heartbeats() {
    while (true) {
      co_await sleep_for(heartbeat_period);
      report({.news = News::heartbeat});
    }
  }

  Task<> accept_local_requests() {
    TaskGroup callers;
    while (true) {
      auto caller = co_await accept_own_user(*control_);
      callers.spawn(within(joining_limit, answer_stop(std::move(caller))));
    }
  }

  Task<> answer_stop(std::unique_ptr<Channel> caller) {
    const auto frame = co_await caller->receive();
    if (!frame) co_return;  // Someone only wanted to know that we live.
    report({.news = News::stop_asked, .grace_ms = unpack<StopJob>(*frame).grace_ms});
    caller->send(Done{});
    co_await caller->flush();
  }

  const StartKeeper& job_;
  std::unique_ptr<Channel> link_;
  std::unique_ptr<Watched> control_;
  std::string folder_;
  JobRecord record_;
  LogWriter log_;
  std::optional<Launcher> launcher_;
  std::optional<LocalRanks> ranks_;
  bool is_ending_ = false;
  std::optional<TaskGroup> preparation_;
  TaskGroup ending_;
  TaskGroup background_;
};

}  // namespace

Task<> keep_ranks(Fd starter) {
  Channel channel(std::move(starter));
  const auto job = co_await within(joining_limit, channel.expect<StartKeeper>());
  std::optional<Keeper> keeper;
  bool linked = false;
  try {
    auto link = co_await within(joining_limit, call_supervisor(job));
    linked = true;
    keeper.emplace(job, std::move(link));
    channel.send(Done{});
  } catch (const Error& error) {
    const std::string context =
        compose("cannot reach the job's supervisor at {}: ", job.supervisor_address);
    channel.send(Refusal{(linked ? "" : context) + error.what(), error.fix()});
  }
  // The job must not depend on whether the starter is still there to hear the answer.
  co_await (keeper ? keeper->run() : channel.flush());
}

}  // namespace clusterctl
