#include "agent/facts/host_end.hpp"

#include "agent/facts/machine.hpp"
#include "common/model/grace.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/text/timestamp.hpp"
#include "common/tools/tool.hpp"
#include "common/wire/reflect.hpp"

namespace clusterctl {

namespace {

// As AWS advises for spot's notice.
constexpr Duration notice_period = 5s;
// Of spot's two minutes, the rest is for sending what the ranks have saved.
constexpr int64_t spot_grace_ms = 45'000;
constexpr const char* how_to_go_on =
    "provision new hosts, and continue with clusterctl resume and the job's --output";

// Elsewhere the metadata address may be anyone's.
bool may_ask_metadata() {
  if (lower(variable("AWS_EC2_METADATA_DISABLED")) == "true") return false;
  return read_value("/sys/devices/virtual/dmi/id/board_asset_tag").starts_with("i-") ||
         (lower(read_value("/sys/hypervisor/uuid")).starts_with("ec2") &&
          contains(read_value("/sys/devices/virtual/dmi/id/bios_version"), "amazon"));
}

// Empty when there is no such item. Throws Error.
Task<std::string> call_metadata(std::string method, std::string path, std::string header) {
  std::string endpoint = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
  if (endpoint.empty()) endpoint = "http://169.254.169.254";
  if (endpoint.ends_with('/')) endpoint.pop_back();
  const Strings arguments = {
      "--disable", "--silent",    "--show-error", "--max-time", "2",
      "--noproxy", "*",           "--request",    method,       "--header",
      "@-",        "--write-out", "%{http_code}", "--url",      endpoint + "/latest/" + path};
  std::string answer =
      co_await run_tool(require_tool("curl", "install curl"), arguments, 5s, header);
  const size_t body_bytes = answer.size() - std::min<size_t>(answer.size(), 3);
  const std::string status = answer.substr(body_bytes);
  if (status != "200" && status != "404") throw Error("the metadata service answered " + status);
  answer.resize(status == "200" ? body_bytes : 0);
  co_return answer;
}

Task<std::string> read_metadata(std::string item) {
  const std::string token =
      co_await call_metadata("PUT", "api/token", "X-aws-ec2-metadata-token-ttl-seconds: 60");
  co_return co_await call_metadata("GET", "meta-data/" + item,
                                   "X-aws-ec2-metadata-token: " + token);
}

std::optional<int64_t> stated_end_us() {
  return parse_timestamp(read_value(host_end_file));
}

Task<std::optional<EndNotice>> read_spot_notice() {
  std::string notice;
  try {
    notice = co_await read_metadata("spot/instance-action");
  } catch (const Error&) {
    co_return std::nullopt;  // The next question may be answered.
  }
  const Json fields = parse_json_or_null(notice);
  if (!fields.is_object() || !fields.contains("action")) co_return std::nullopt;
  const Json time = fields.value("time", Json());
  const auto time_us = parse_timestamp(time.is_string() ? time.get<std::string>() : "");
  const Cause cause{.message = "EC2 is reclaiming this spot instance" +
                               (time_us ? " at " + timestamp_text(*time_us) : ""),
                    .fix = how_to_go_on};
  co_return EndNotice{cause, spot_grace_ms};
}

}  // namespace

Task<HostEnd> find_host_end() {
  HostEnd end;
  if (const auto end_us = stated_end_us()) {
    end.left_s = (*end_us - wall_clock_us()) / 1'000'000;
  } else if (is_file(host_end_file)) {
    end.problem = format_text("{} does not hold a time like 2026-01-31T23:59:00Z", host_end_file);
  }
  try {
    if (may_ask_metadata()) {
      const std::string market = co_await read_metadata("instance-life-cycle");
      end.is_spot = market == "spot";
    }
  } catch (const Error& error) {
    end.problem = format_text("EC2 does not say whether it is a spot instance: {}", error.what());
  }
  co_return end;
}

Task<EndNotice> await_end_notice() {
  const HostEnd end = co_await find_host_end();
  const bool may_be_spot = end.is_spot || (!end.problem.empty() && may_ask_metadata());
  const int64_t lead_us = std::chrono::microseconds(stop_before_end).count();
  while (true) {
    if (const auto end_us = stated_end_us(); end_us && wall_clock_us() + lead_us >= *end_us) {
      const Cause cause{.message = "the host reaches its end time at " + timestamp_text(*end_us),
                        .fix = how_to_go_on};
      co_return EndNotice{cause, default_grace_ms};
    }
    if (may_be_spot) {
      if (auto notice = co_await read_spot_notice()) co_return std::move(*notice);
    }
    co_await sleep_for(notice_period);
  }
}

}  // namespace clusterctl
