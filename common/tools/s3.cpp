#include "common/tools/s3.hpp"

#include <algorithm>

#include "common/digest/digest.hpp"
#include "common/os/self.hpp"

namespace clusterctl {
namespace {

constexpr Duration page_limit = 5min;
constexpr Duration probe_limit = 15s;
// The CLI tries each pattern on each key.
constexpr size_t max_at_once = 500;

struct Location {
  std::string bucket;
  std::string key;
};

Location locate(std::string_view uri) {
  uri.remove_prefix(s3_scheme.size());
  const size_t slash = std::min(uri.find('/'), uri.size());
  return {std::string(uri.substr(0, slash)),
          std::string(uri.substr(std::min(slash + 1, uri.size())))};
}

Strings listing(const Location& place) {
  return {"s3api", "list-objects-v2", "--bucket=" + place.bucket, "--prefix=" + place.key};
}

// A line that is not a whole row goes on with a key that holds a line end.
void add_row(const std::string& line, const std::string& bucket, std::vector<S3Object>& objects) {
  const Strings cells = split(line, '\t');
  const auto bytes = cells.size() >= 3 ? parse_integer(cells[0]) : std::nullopt;
  if (bytes) {
    const std::string key = line.substr(cells[0].size() + cells[1].size() + 2);
    objects.push_back({format_text("{}{}/{}", s3_scheme, bucket, key), *bytes, cells[1]});
  } else if (!objects.empty() && line != "None") {
    objects.back().uri += "\n" + line;
  }
}

std::string inclusion_of(std::string_view name) {
  std::string pattern = "--include=";
  for (const char letter : name) {
    pattern += contains("*?[", {&letter, 1}) ? format_text("[{}]", letter) : std::string(1, letter);
  }
  return pattern;
}

// A role may be allowed to list a prefix, and not to write there.
Task<> try_writing(Tool aws, std::string uri) {
  const std::string probe = format_text("{}/.clusterctl-probe-{}", uri, to_hex(random_bytes(6)));
  const Location place = locate(probe);
  Strings arguments = {"s3api", "put-object", "--bucket=" + place.bucket, "--key=" + place.key};
  co_await run_aws(aws, arguments, probe_limit);
  arguments[1] = "delete-object";
  co_await run_aws(aws, arguments, probe_limit);
}

}  // namespace

Task<std::vector<S3Object>> list_objects(Tool aws, std::string uri) {
  const Location place = locate(uri);
  Strings arguments = listing(place);
  // As text the CLI prints each page as it comes, and keeps none.
  arguments.insert(arguments.end(), {"--output=text", "--query=Contents[].[Size,ETag,Key]"});
  ToolRun run(aws, std::move(arguments));
  std::vector<S3Object> objects;
  try {
    for (std::string unfinished;;) {
      const std::string bytes = co_await within(page_limit, run.read());
      if (bytes.empty()) break;
      Strings lines = split(unfinished + bytes, '\n');
      unfinished = std::move(lines.back());
      lines.pop_back();
      for (const auto& line : lines) add_row(line, place.bucket, objects);
    }
  } catch (const ToolFailed& failure) {
    throw AwsError(failure);
  }
  const std::string folder = uri.ends_with('/') ? uri : uri + "/";
  const auto is_outside = [&](const S3Object& object) {
    return !object.uri.starts_with(folder) || object.uri.ends_with('/');
  };
  const bool names_one = !uri.ends_with('/') && std::ranges::all_of(objects, is_outside);
  std::erase_if(objects,
                [&](const S3Object& one) { return names_one ? one.uri != uri : is_outside(one); });
  co_return objects;
}

std::string hash_of_objects(const std::vector<S3Object>& objects) {
  std::string summary;
  for (const S3Object& object : objects)
    summary += format_text("{}\n{}\n", object.uri, object.etag);
  return to_hex(sha256(summary));
}

void require_version(const DataChannel& channel, const std::vector<S3Object>& objects) {
  if (hash_of_objects(objects).starts_with(split(channel.version, '-').back())) return;
  throw Error(format_text("{} has changed since the job's hosts began to get it", channel.source),
              "start the job again once nothing writes there");
}

Task<std::string> why_no_s3(Variables settings, std::string uri, bool writes) {
  Strings arguments = listing(locate(uri));
  arguments.insert(arguments.end(), {"--max-keys=1", "--no-paginate"});
  try {
    co_await run_aws(find_aws(settings), std::move(arguments), probe_limit);
    if (writes) co_await try_writing(find_aws(settings), uri);
  } catch (const Error& error) {
    co_return error.what();
  }
  co_return "";
}

Task<> sync_folder(Tool aws, std::string from, std::string to, Extras extras) {
  Strings arguments = {"s3", "sync", "--only-show-errors", from, to};
  // Otherwise an object that was replaced by one of the same size is skipped.
  if (is_s3(from)) arguments.emplace_back("--exact-timestamps");
  if (extras == Extras::remove) arguments.emplace_back("--delete");
  co_await run_aws(std::move(aws), std::move(arguments), transfer_limit);
}

Task<> copy_objects(Tool aws, std::string from, std::string to) {
  Strings arguments = {"s3",
                       "cp",
                       "--only-show-errors",
                       "--recursive",
                       "--no-follow-symlinks",
                       std::move(from),
                       std::move(to)};
  co_await run_aws(std::move(aws), std::move(arguments), transfer_limit);
}

Task<> remove_objects(Tool aws, std::string prefix, Strings names) {
  while (!names.empty()) {
    Strings arguments = {"s3",          "rm",         "--only-show-errors",
                         "--recursive", prefix + "/", "--exclude=*"};
    for (size_t i = 0; i < max_at_once && !names.empty(); ++i, names.pop_back()) {
      arguments.push_back(inclusion_of(names.back()));
    }
    co_await run_aws(aws, std::move(arguments), transfer_limit);
  }
}

Task<> download_objects(Tool aws, std::string prefix, Strings names, std::string folder) {
  for (size_t first = 0; first < names.size(); first += max_at_once) {
    const size_t end = std::min(first + max_at_once, names.size());
    const std::string& name = names[first];
    const std::string common(name.begin(), std::ranges::mismatch(name, names[end - 1]).in1);
    const std::string inner = common.substr(0, common.rfind('/') + 1);
    Strings arguments = {"s3",
                         "sync",
                         "--only-show-errors",
                         "--exact-timestamps",
                         format_text("{}/{}", prefix, inner),
                         format_text("{}/{}", folder, inner),
                         "--exclude=*"};
    for (size_t i = first; i < end; ++i) {
      arguments.push_back(inclusion_of(names[i].substr(inner.size())));
    }
    co_await run_aws(aws, std::move(arguments), transfer_limit);
  }
}

Task<> copy_object(Tool aws, std::string from, std::string to) {
  Strings arguments = {"s3", "cp", "--only-show-errors", std::move(from), std::move(to)};
  co_await run_aws(std::move(aws), std::move(arguments), transfer_limit);
}

}  // namespace clusterctl
