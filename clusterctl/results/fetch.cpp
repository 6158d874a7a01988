#include "clusterctl/results/fetch.hpp"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <filesystem>
#include <map>
#include <set>

#include "common/os/files.hpp"
#include "common/safetensors/header.hpp"
#include "common/safetensors/seal.hpp"
#include "common/wire/log_line.hpp"

namespace clusterctl {
namespace {

constexpr Duration piece_limit = 5min;
constexpr int64_t largest_weights_bytes = int64_t{4} << 30;
constexpr int hosts_at_once = 8;
// In a row. Each may cost a timeout, and a host may have thousands of files.
constexpr int most_outages = 2;

using Sink = std::function<void(std::string_view)>;

// A failure on this machine, which no other copy would cure.
class OutputError : public Error {
public:
  explicit OutputError(const Error& error) : Error(error) {}
};

// Gives each line its time in UTC, in place of the count of microseconds.
class LogTranslator {
public:
  std::string feed(std::string_view bytes) {
    Strings lines = split(unfinished_.append(bytes), '\n');
    unfinished_ = lines.back().substr(0, 2 * longest_log_text);
    lines.pop_back();
    std::string text;
    for (const auto& raw : lines) {
      const LogLine line = decode_log_line(raw);
      const time_t seconds = line.time_us / 1'000'000;
      tm utc{};
      ::gmtime_r(&seconds, &utc);
      char stamp[64];
      std::strftime(stamp, sizeof stamp, "%FT%T", &utc);
      text += compose("{}.{:03}Z {}\n", stamp, line.time_us / 1000 % 1000, line.text);
    }
    return text;
  }

private:
  std::string unfinished_;
};

// Throws Error unless the checksum holds.
std::optional<double> verify_weights(std::string_view content) {
  if (!seal_holds(content)) throw Error("its checksum is wrong");
  TensorMetadata metadata = parse_safetensors(content).metadata;
  if (metadata["validated_step"] != metadata["step"]) return std::nullopt;
  const std::string& text = metadata["top1"];
  double top1 = 0;
  std::from_chars(text.data(), text.data() + text.size(), top1);
  return top1;
}

class Fetcher {
public:
  Fetcher(Fleet& fleet, std::string folder) : fleet_(fleet), folder_(std::move(folder)) {}

  Task<Fetched> run(const Holdings& holdings) {
    co_await fetch_one_of(holdings.of_kind(FileKind::best), "best.safetensors");
    co_await fetch_one_of(holdings.of_kind(FileKind::weights), "last.safetensors");
    co_await fetch_one_of(holdings.of_kind(FileKind::classes), "classes.txt");
    co_await fetch_one_of(holdings.of_kind(FileKind::timeline), "timeline.json");
    co_await fetch_metrics(holdings.of_kind(FileKind::metrics));
    co_await fetch_all(name_logs(holdings));
    co_await fetch_all(name_outputs(holdings));
    co_return std::move(fetched_);
  }

private:
  // No more than was listed, because a log may grow faster than we read.
  Task<> download(const HeldFile& held, const Sink& sink) {
    ReadFilePiece request{held.file.path};
    while (request.offset < held.file.bytes) {
      const FilePiece piece = co_await fleet_.ask(held.host, request, piece_limit);
      if (piece.attachment.empty()) throw Error("it is cut short");
      sink(std::string_view(piece.attachment).substr(0, held.file.bytes - request.offset));
      request.offset += std::ssize(piece.attachment);
    }
  }

  template <class Action>
  static void locally(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      throw OutputError(error);
    }
  }

  Task<FetchedFile> fetch_copy(const HeldFile& held, std::string name) {
    const FileKind kind = held.file.kind;
    const bool is_weights = kind == FileKind::weights || kind == FileKind::best;
    const bool is_log = kind == FileKind::rank_log || kind == FileKind::launcher_log;
    if (is_weights && held.file.bytes > largest_weights_bytes) throw Error("it is too large");
    std::optional<DraftFile> file;
    locally([&] { file.emplace(folder_ + "/" + name, DraftFile::by_umask); });
    std::string weights;
    LogTranslator translator;
    const Sink sink = [&](std::string_view bytes) {
      if (is_weights) weights += bytes;
      locally([&] { is_log ? file->append(translator.feed(bytes)) : file->append(bytes); });
    };
    co_await download(held, sink);
    FetchedFile done{std::move(name), fleet_.host(held.host).label, held.file.bytes};
    if (is_weights) {
      done.top1 = verify_weights(weights);
      done.step = held.file.number;
    }
    locally([&] { file->commit(); });
    co_return done;
  }

  void pass_over(const HeldFile& held, const Error& error) {
    fetched_.warnings.push_back(compose("{}: {} is passed over: {}", fleet_.host(held.host).label,
                                        held.file.path, error.what()));
  }

  Task<> fetch_one_of(std::vector<HeldFile> copies, std::string name) {
    for (const HeldFile& held : copies) {
      if (outages_[held.host] >= most_outages) continue;
      try {
        fetched_.files.push_back(co_await fetch_copy(held, name));
        outages_[held.host] = 0;
        co_return;
      } catch (const OutputError&) {
        throw;
      } catch (const Unreachable& error) {
        ++outages_[held.host];
        pass_over(held, error);
      } catch (const Error& error) {
        pass_over(held, error);
      }
    }
    if (!copies.empty()) fetched_.missing.push_back(std::move(name));
  }

  // Every attempt's, in order, in one file.
  Task<> fetch_metrics(std::vector<HeldFile> copies) {
    std::map<int, std::string> lines;
    FetchedFile done{"metrics.jsonl"};
    for (const HeldFile& held : copies) {
      if (lines.contains(held.file.attempt)) continue;
      std::string text;
      const Sink sink = [&](std::string_view bytes) { text += bytes; };
      try {
        co_await download(held, sink);
        lines[held.file.attempt] = text.substr(0, text.rfind('\n') + 1);
        done.host = fleet_.host(held.host).label;
      } catch (const Error& error) {
        pass_over(held, error);
      }
    }
    if (lines.empty() && !copies.empty()) fetched_.missing.push_back(done.name);
    if (lines.empty()) co_return;
    DraftFile file(folder_ + "/" + done.name, DraftFile::by_umask);
    for (const auto& [attempt, text] : lines) {
      file.append(text);
      done.bytes += std::ssize(text);
    }
    file.commit();
    fetched_.files.push_back(done);
  }

  static std::map<std::string, HeldFile> name_logs(const Holdings& holdings) {
    std::map<std::string, HeldFile> by_name;
    for (const HeldFile& held : holdings.files) {
      const JobFile& file = held.file;
      const bool of_rank = file.kind == FileKind::rank_log;
      if (!of_rank && (file.kind != FileKind::launcher_log || file.bytes == 0)) continue;
      by_name.emplace(
          compose("logs/attempt-{}/{}-{}.log{}", file.attempt, of_rank ? "rank" : "launcher",
                  file.number, file.offset == 0 ? "" : compose(".{}", file.offset)),
          held);
    }
    return by_name;
  }

  // Hosts that share a folder list the very same file. Of unlike ones the newest keeps the name.
  std::map<std::string, HeldFile> name_outputs(const Holdings& holdings) {
    std::vector<HeldFile> outputs = holdings.of_kind(FileKind::output);
    std::ranges::stable_sort(outputs, std::greater<>(),
                             [](const HeldFile& held) { return held.file.modified_us; });
    std::map<std::string, HeldFile> by_name;
    std::set<std::tuple<std::string, int64_t, int64_t, uint64_t>> seen;
    for (const HeldFile& held : outputs) {
      const JobFile& file = held.file;
      if (!is_inner_path(file.name)) {
        pass_over(held, Error("its name leads out of the folder"));
      } else if (seen.emplace(file.name, file.bytes, file.modified_us, file.inode).second &&
                 !by_name.emplace("files/" + file.name, held).second) {
        by_name.emplace(compose("files-{}/{}", fleet_.host(held.host).label, file.name), held);
      }
    }
    return by_name;
  }

  Task<> fetch_all(std::map<std::string, HeldFile> by_name) {
    // A host answers one question at a time.
    std::map<size_t, std::map<std::string, HeldFile>> by_host;
    for (const auto& [name, held] : by_name) {
      std::filesystem::create_directories(parent_folder(folder_ + "/" + name));
      by_host[held.host].emplace(name, held);
    }
    TaskGroup hosts;
    for (const auto& [host, files] : by_host) hosts.spawn(fetch_from_one_host(files));
    co_await hosts.join();
  }

  Task<> fetch_from_one_host(const std::map<std::string, HeldFile>& files) {
    const auto permit = co_await transfers_.acquire();
    for (const auto& [name, held] : files) {
      const std::vector<HeldFile> only_copy = {held};
      co_await fetch_one_of(only_copy, name);
    }
  }

  Fleet& fleet_;
  std::string folder_;
  Semaphore transfers_{hosts_at_once};
  std::map<size_t, int> outages_;
  Fetched fetched_;
};

}  // namespace

void claim_output_folder(const std::string& folder, const std::string& job_id,
                         const std::string& status_json) {
  const std::string marker = folder + "/job.json";
  const bool is_ours = contains(read_file(marker).value_or(""), compose("\"{}\"", job_id));
  for (const char* name : {"job.json", "best.safetensors", "last.safetensors", "classes.txt",
                           "metrics.jsonl", "timeline.json"}) {
    if (is_ours || !is_file(folder + "/" + name)) continue;
    throw InputError(compose("{}/{} exists, and is not of job {}", folder, name, job_id),
                     "name another folder with -o");
  }
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw InputError(compose("cannot make {}: {}", folder, error.message()),
                     "name another folder with -o");
  }
  replace_file(marker, status_json, DraftFile::by_umask);
}

Task<Fetched> fetch_results(Fleet& fleet, const Holdings& holdings, std::string folder) {
  Fetcher fetcher(fleet, std::move(folder));
  co_return co_await fetcher.run(holdings);
}

}  // namespace clusterctl
