// What the controller may ask an agent. Each request gets its `Reply`, or a `Refusal`.
#pragma once

#include "common/model/container.hpp"
#include "common/model/facts.hpp"
#include "common/model/job.hpp"
#include "common/model/signature.hpp"

namespace clusterctl {

// The agent's first line of output. Whatever a start-up file printed before it is skipped.
inline constexpr std::string_view agent_greeting = "\n@clusterctl ready\n";

struct Refusal {
  static constexpr std::string_view kind = "refusal";
  std::string message;
  std::string fix;
};

struct Done {
  static constexpr std::string_view kind = "done";
};

struct FactsReply {
  static constexpr std::string_view kind = "facts";
  HostFacts facts;
};

struct CheckScript {
  std::string name;
  std::string text;
};

struct GatherFacts {
  static constexpr std::string_view kind = "gather_facts";
  using Reply = FactsReply;
  std::string environment;            // As given to --env.
  std::string default_trainer;        // Beside the controller.
  std::vector<std::string> runtimes;  // The ids of the controller's own, the preferred first.
  int64_t timeout_ms = 0;
  std::optional<WantedProgram> program;  // To look for in place of the trainer.
  std::vector<CheckScript> scripts;
  std::optional<ContainerWish> container;  // To look for the program in.
};

struct Listening {
  static constexpr std::string_view kind = "listening";
  int port = 0;
};

// Answers peers' probes on a free port until the controller hangs up.
struct ListenForProbes {
  static constexpr std::string_view kind = "listen_for_probes";
  using Reply = Listening;
  std::string token;  // Tells this host from another that has the same address.
};

struct ProbeTarget {
  std::string address;
  int port = 0;
  std::string token;
};

enum class ProbeOutcome { ok, refused, no_route, no_answer, wrong_host, large_packets_lost };
constexpr auto enum_names(ProbeOutcome) {
  return std::to_array<std::string_view>(
      {"ok", "refused", "no_route", "no_answer", "wrong_host", "large_packets_lost"});
}

struct ProbeResult {
  ProbeOutcome outcome = ProbeOutcome::no_answer;
  std::string seen_as;  // Our address as the peer saw it.
};

struct ProbeResults {
  static constexpr std::string_view kind = "probe_results";
  std::vector<ProbeResult> results;
};

struct ProbePeers {
  static constexpr std::string_view kind = "probe_peers";
  using Reply = ProbeResults;
  std::string source_address;
  std::vector<ProbeTarget> targets;
  int64_t timeout_ms = 0;
};

// A host that has a keeper: one of the job's, or a spare.
struct Member {
  std::string name;
  int ranks = 0;  // The most that it can run.
  int gpus = 0;
  std::string address;
};

struct StartSupervisor {
  static constexpr std::string_view kind = "start_supervisor";
  using Reply = Listening;
  Job job;
  std::string address;
  std::string secret;
  std::vector<Member> members;  // The job's hosts in order, and then the spares.
  Variables secrets;            // The user's.
};

struct StartKeeper {
  static constexpr std::string_view kind = "start_keeper";
  using Reply = Done;
  Job job;
  int index = 0;  // Among the members.
  HostSpec host;
  std::string supervisor_address;
  int supervisor_port = 0;
  std::string secret;
  std::vector<std::string> mpirun_arguments;  // These two only for the first host.
  std::string mpi_hostfile;
  Variables secrets;  // The user's.
  std::vector<Signature> signatures;
};

struct JobList {
  static constexpr std::string_view kind = "job_list";
  std::vector<RecordView> records;
};

struct ListJobs {
  static constexpr std::string_view kind = "list_jobs";
  using Reply = JobList;
  std::string job;  // An id or a name; empty for any.
  int most = 0;     // The newest this many, and any that run; 0 for all.
};

// Between SIGTERM and SIGKILL, which is the trainer's time to save a checkpoint.
inline constexpr int64_t default_grace_ms = 10'000;

struct StopJob {
  static constexpr std::string_view kind = "stop_job";
  using Reply = Done;
  std::string job_id;
  int attempt = 0;
  int64_t grace_ms = default_grace_ms;
  std::optional<Cause> cause;  // Makes the job `failed` instead of `stopped`.
};

// The "rank" whose log holds the output of Open MPI's own programs, and the keeper's notes.
inline constexpr int launcher_rank = -1;

struct LogCursor {
  int rank = 0;
  std::optional<int64_t> offset;  // Without one, reading starts `last_lines` from the end.
  uint64_t inode = 0;             // Another inode means that the file was rotated.
};

struct LogChunk {
  LogCursor next;
  int64_t size = 0;  // This chunk's share of the attachment, in whole lines.
  bool at_end = false;
  std::string error;
};

struct LogChunks {
  static constexpr std::string_view kind = "log_chunks";
  std::vector<LogChunk> chunks;
  int64_t now_us = 0;  // Lines that are not yet in the files will be stamped later than this.
  bool growing = false;
  std::string attachment;
};

// Reads either one host's logs of a job, or the file at `path`.
struct ReadLogs {
  static constexpr std::string_view kind = "read_logs";
  using Reply = LogChunks;
  std::string run;
  int index = 0;
  std::string path;
  std::vector<LogCursor> cursors;
  std::optional<int64_t> last_lines;  // None for the whole file.
  int64_t most_bytes = 0;             // For each cursor.
  bool take_unfinished_line = false;
};

}  // namespace clusterctl
