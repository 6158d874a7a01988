#include "clusterctl/job/staging/hub.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "common/async/child.hpp"
#include "common/digest/digest.hpp"
#include "common/os/cache.hpp"
#include "common/os/files.hpp"
#include "common/os/self.hpp"
#include "common/safetensors/header.hpp"

namespace clusterctl {
namespace {

constexpr Duration download_limit = 1h;

struct HubModel {
  std::string repository;
  std::string revision;
};

HubModel parse_name(const std::string& name) {
  const Strings halves = split(name.substr(hub_prefix.size()), '@');
  const HubModel model{halves[0], halves.size() > 1 ? halves[1] : "main"};
  const auto is_plain = [](const std::string& part) {
    return !part.empty() && part[0] != '.' && std::ranges::all_of(part, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
    });
  };
  const Strings parts = split(model.repository, '/');
  if (halves.size() > 2 || parts.size() != 2 || !std::ranges::all_of(parts, is_plain) ||
      !is_plain(model.revision)) {
    throw InputError(format_text("--weights: '{}' does not name a model on the Hub", name),
                     "write it like hf:timm/resnet18.a1_in1k, with @REVISION if you want one");
  }
  return model;
}

// The Hub gives a large file's SHA-256 as its tag, before it redirects to the file's store.
std::string promised_hash(const std::string& headers) {
  // That store's own tag is something else.
  const char* tag = contains(lower(headers), "\nlocation:") ? "x-linked-etag:" : "etag:";
  for (const auto& line : split(lower(headers), '\n')) {
    if (!line.starts_with(tag)) continue;
    const Strings quoted = split(line, '"');
    if (quoted.size() == 3 && quoted[1].size() == 64) return quoted[1];
  }
  return {};
}

Task<Captured> run_curl(std::string url, std::string folder) {
  const std::string curl = find_program("curl", variable("PATH"));
  if (curl.empty()) {
    throw Error("curl downloads from the Hub, and it is not on PATH",
                "install curl, or download model.safetensors and give --weights that file");
  }
  Command command{.arguments = {curl,
                                "--silent",
                                "--show-error",
                                "--location",
                                "--retry",
                                "2",
                                "--connect-timeout",
                                "15",
                                "--speed-limit",
                                "1000",
                                "--speed-time",
                                "60",
                                "--dump-header",
                                "headers",
                                "--output",
                                "body",
                                "--write-out",
                                "%{http_code}",
                                "--url",
                                std::move(url)},
                  .folder = folder};
  // In a file without a name: anyone can read a command line, and Ctrl-C leaves the folder.
  Fd header;
  if (const std::string token = variable("HF_TOKEN"); !token.empty()) {
    const std::string path = folder + "/token";
    replace_file(path, format_text("Authorization: Bearer {}\n", trim(token)));
    header = Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    ::unlink(path.c_str());
    command.input = header.get();
    command.arguments.insert(command.arguments.end(), {"--header", "@-"});
  }
  co_return co_await capture(command, download_limit);
}

void check_answer(const Captured& run, const std::string& name, const std::string& url) {
  if (!run.status.ok()) {
    throw Error(
        format_text("cannot download {}: {}", url, last_line(run.error_output)),
        "check this machine's network, or download it elsewhere and give --weights the file");
  }
  if (run.output == "200") return;
  if (run.output == "401" || run.output == "403" || run.output == "404") {
    throw InputError(format_text("--weights: the Hub has no model.safetensors for {} (HTTP {})",
                                 name, run.output),
                     "check the name; a private model needs HF_TOKEN");
  }
  throw Error(format_text("cannot download {}: HTTP {}", url, run.output), "try again later");
}

}  // namespace

Task<std::string> fetch_from_hub(std::string name, void (*announce)(const std::string&)) {
  const HubModel model = parse_name(name);
  const std::string folder = format_text("{}/{}", cache_folder("weights"), model.repository);
  const std::string path = format_text("{}/{}.safetensors", folder, model.revision);
  if (is_file(path)) co_return path;

  const std::string endpoint = variable("HF_ENDPOINT");
  std::string url = endpoint.empty() ? "https://huggingface.co" : endpoint;
  if (url.ends_with('/')) url.pop_back();
  url += format_text("/{}/resolve/{}/model.safetensors", model.repository, model.revision);
  announce("downloading " + name);

  const TemporaryFolder scratch(scratch_in_cache("weights"));
  const Captured run = co_await run_curl(url, scratch.path());
  check_answer(run, name, url);

  const std::string draft = scratch.path() + "/body";
  const std::string content = read_file(draft, SIZE_MAX).value_or("");
  const std::string hash = promised_hash(read_file(scratch.path() + "/headers").value_or(""));
  try {
    if (!hash.empty() && hash != to_hex(sha256(content))) throw Error("its SHA-256 is wrong");
    parse_safetensors(content);
  } catch (const Error& error) {
    throw Error(format_text("the download of {} is damaged: {}", name, error.what()),
                "try again; a proxy may be changing it");
  }
  if (!make_private_folders(folder) || std::rename(draft.c_str(), path.c_str()) != 0) {
    throw_errno("cannot write " + path);
  }
  co_return path;
}

}  // namespace clusterctl
