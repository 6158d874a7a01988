// What hosts send, and what their tools print.
#include "agent/environment/logind.hpp"
#include "agent/facts/machine.hpp"
#include "agent/facts/nvidia_xml.hpp"
#include "agent/facts/nvlink.hpp"
#include "agent/health/health.hpp"
#include "agent/job/diagnostics/error_tail.hpp"
#include "agent/store/listing.hpp"
#include "clusterctl/config/signatures.hpp"
#include "clusterctl/health/check/check_result.hpp"
#include "clusterctl/health/deep/probe_job.hpp"
#include "clusterctl/health/rules/checks.hpp"
#include "clusterctl/health/top/load_output.hpp"
#include "clusterctl/job/state/status_output.hpp"
#include "clusterctl/ops/run/output.hpp"
#include "common/generations/result_names.hpp"
#include "common/text/printable.hpp"
#include "common/transfer/manifest.hpp"
#include "common/wire/job_keys.hpp"
#include "common/wire/log_line.hpp"
#include "tests/fuzz/target.hpp"

namespace clusterctl::fuzz {
namespace {

// Gives every field a value, and every text what would drive a terminal or a browser.
template <class T>
void fill(T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = "\x1b]0;\a\xC2\x9B<script>";
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    value = static_cast<T>(1);
  } else if constexpr (OptionalValue<T>) {
    fill(value.emplace());
  } else if constexpr (ListValue<T>) {
    fill(value.emplace_back());
  } else if constexpr (std::is_aggregate_v<T>) {
    for_each_member(value, [](const std::string&, auto& member) { fill(member); });
  } else {
    fill(value["\x1b[2J"]);
  }
}

template <class T>
T filled() {
  T value{};
  fill(value);
  return value;
}

void facts(const std::string& json) {
  allow_refusal([&] {
    static const HostFacts usual = filled<HostFacts>();
    CheckResult result{.reports = {{.name = "a", .facts = Codec<FactsReply>::decode(json).facts},
                                   {.name = "b", .facts = usual},
                                   {.name = "c", .facts = usual}}};
    check_each_host(result.reports);
    check_against_peers(result.reports);
    const std::string markup = check_html(result) + check_junit(result);
    require(!contains(markup, "<script"), "a host's words stay text in markup");
    require_harmless(printed_by([&] { show_check(result, true); }) + check_json(result) +
                     check_prometheus(result) + markup);
  });
}

void show_records(const JobList& list) {
  std::vector<HostRecord> host_records;
  for (const RecordView& view : list.records) host_records.push_back({0, "a", view});
  const JobSearch search{view_jobs(host_records, {"a"}, {"a"})};
  require_harmless(jobs_json(search) + printed_by([&] {
                     if (!search.jobs.empty()) show_jobs(search.jobs);
                     for (const JobView& job : search.jobs) show_status(Console::results(), job);
                   }));
}

void show_load(const Load& load) {
  const FleetLoad fleet{.hosts = {{"a", load}}};
  require_harmless(load_json(fleet) + printed_by([&] {
                     Console::results().line(load_headline(fleet));
                     show_table(Console::results(), gpu_rows(fleet, true), true);
                     show_table(Console::results(), host_rows(fleet, false), true);
                   }));
}

void list_files(const ManifestPage& page) {
  const Manifest manifest(page.entries, "");
  for (const Entry& entry : manifest.entries()) {
    require(is_inner_path(entry.name), "no file's name leads outside");
  }
}

void list_generation(const Generation& generation) {
  for (const FileVersion& file : name_results(files_for_place(generation.files, 0), {})) {
    require(is_inner_path(file.name), "no result's name leads outside");
  }
}

void messages(const std::string& bytes) {
  allow_refusal([&] {
    FrameReader reader;
    std::string again;
    for (std::string_view rest = bytes; !rest.empty();) {
      if (const auto frame = reader.take(rest))
        again += encode_frame_head(*frame) + frame->attachment;
    }
    require(bytes.starts_with(again), "frames are the bytes that they came in");
  });
  allow_refusal([&] { show_records(Codec<JobList>::decode(bytes)); });
  allow_refusal([&] { show_load(Codec<Load>::decode(bytes)); });
  allow_refusal([&] { list_files(Codec<ManifestPage>::decode(bytes)); });
  allow_refusal([&] { list_generation(decode_manifest(bytes)); });
}

void tool_output(const std::string& text) {
  static const Signatures signatures = parse_signatures(built_in_signatures, "built in");
  allow_refusal([&] { parse_nvidia_xml(text); });
  std::vector<Gpu> gpus = {{.index = 0}, {.index = 1}};
  add_nvlink_report(text, gpus);
  for (const KernelLine& line : pick_kernel_lines(text, 100)) {
    require(contains(text, line.text), "a kernel line is of the log");
  }
  pick_fabric_errors(text);
  kills_at_logout(text, "u", 1000);
  parse_cpu_list(text);
  digest_metrics(text);
  OutputLines lines;
  for (auto& line : split(text, '\n')) lines.push_back({.text = std::move(line)});
  find_error_tail(lines, signatures);
  ProbeOutput probed;
  probed.ranks.resize(1);
  read_probe_line(text, 0, probed);

  require_harmless(printable(decode_log_line(text).text));
  require_harmless(printed_by([&] {
    PrefixedOutput output({"a"});
    output.add(0, {.attachment = text});
    output.end(0);
  }));
}

JobList jobs_seed() {
  JobList list = filled<JobList>();
  RecordView& view = list.records[0];
  view.job_id = view.record->job.id = "261225-051755-ec2c";
  view.record->index = supervisor_index;
  view.record->status.state = JobState::failed;
  return list;
}

}  // namespace

std::vector<Target> targets_of_hosts() {
  FactsReply healthy = filled<FactsReply>();
  healthy.facts.environment = {};
  healthy.facts.gpu.gpus[0].lost = false;
  healthy.facts.gpu.gpus.push_back(healthy.facts.gpu.gpus[0]);
  healthy.facts.health.privileged.kernel_log = {{"NVRM: Xid (PCI:0000:01:00): 79, \x1b[2J", 5}};
  const ManifestPage page{.entries = {{"a", EntryKind::folder}, {"a/b", EntryKind::link}, {"c"}}};
  return {
      {"facts", facts, {pack(filled<FactsReply>()).json, pack(healthy).json}},
      {"messages",
       messages,
       {pack(jobs_seed()).json, pack(filled<Load>()).json, pack(page).json,
        encode_manifest({{.files = 2}, {{.name = "files/a"}, {.name = "workdir/a/b"}}}),
        encode_frame_head({"done", "{}", "abc"}) + "abc"}},
      {"tools",
       tool_output,
       {("<nvidia_smi_log><driver_version>1</driver_version><gpu id=\"0:1\"><fb_memory_usage>"
         "<total>1 "
         "MiB</total></fb_memory_usage><processes><process_info><pid>2</pid></process_info>"
         "</processes><uuid>&#65;&amp;</uuid></gpu></nvidia_smi_log>"),
        ("GPU 1: A (UUID: x)\n\t Link 0: 26.5 GB/s\n\t Link 1: <inactive>\n\t Link 0: CRC Errors: "
         "7\nGPU \n"),
        ("[ 10.5] NVRM: Xid (PCI:0000:01:00): 79, a\n6,1,20,-;nfs: server a not responding\n"
         "Fabric Manager version 1\n[ERROR] detected NVSwitch fatal error\n"),
        "KillUserProcesses=yes\nRemoveIPC=yes\n", "0-3,8",
        "{\"step\":1,\"loss\":2.5,\"images_per_second\":3,\"warm\":true}\n",
        ("1798175875000000 [rank1]: Traceback (most recent call last):\n[rank1]:   File \"a\"\n"
         "[rank1]: RuntimeError: CUDA out of memory\r\x1b[1m"),
        "NCCL INFO Using network IB\nNCCL INFO Channel 00 : 0[0] -> 1[1] via P2P/IPC\n"}}};
}

}  // namespace clusterctl::fuzz
