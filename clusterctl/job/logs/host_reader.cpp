#include "clusterctl/job/logs/host_reader.hpp"

#include <algorithm>

#include "common/text/printable.hpp"

namespace clusterctl {
namespace {

// Live lines wait this long for equal lines from other ranks.
constexpr int64_t hold_back_us = 400'000;
// The other hosts' lines wait no longer than this for a host that does not answer.
constexpr Duration stall_limit = 3s;
constexpr Duration max_outage = 10min;
constexpr Duration max_outage_after_end = 10s;
constexpr int64_t latest_believable_us = int64_t{1} << 60;

// Of a progress bar's redraws in someone else's file, only the last counts.
std::string_view last_redraw(std::string_view line) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line.substr(line.rfind('\r') + 1);
}

}  // namespace

HostReader::HostReader(TailState& state, const TailHost& host, size_t first_source)
    : state_(state), host_(host), first_source_(first_source) {
  for (const int rank : host.ranks) files_.push_back({.cursor = {.rank = rank}});
}

Task<> HostReader::run() {
  const Duration pause = std::clamp<Duration>(Duration(state_.request.hosts.size()), 100ms, 1s);
  Duration retry_pause = 250ms;
  while (!done_) {
    bool has_more = false;
    try {
      has_more = co_await read_once();
      state_.any_answered = true;
      if (std::exchange(failing_since_, {})) state_.output.notice(host_.name + ": connected again");
      retry_pause = 250ms;
      done_ |= std::ranges::all_of(files_, &File::finished);
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      const bool has_changed = !failing_since_;
      if (has_changed) {
        failing_since_ = Clock::now();
        ++state_.outages;
      }
      done_ |= should_give_up();
      missed_lines_ |= done_;
      if (has_changed || done_) {
        state_.output.notice(format_text("{}: {}; {}", host_.name, error.what(),
                                         done_ ? "its lines are missing" : "trying again"));
      }
    }
    state_.read_more.notify();
    if (done_) break;
    if (failing_since_) {
      co_await sleep_for(std::exchange(retry_pause, std::min<Duration>(2 * retry_pause, 4s)));
    } else if (has_more) {
      co_await state_.merged.wait(after(pause));
    } else {
      co_await sleep_for(pause);
    }
  }
}

// Returns whether some file has more to give right now.
Task<bool> HostReader::read_once() {
  const TailRequest& wanted = state_.request;
  // A pattern's last matches may lie anywhere in the file.
  ReadLogs request{.run = wanted.run,
                   .index = host_.index,
                   .path = wanted.path,
                   .last_lines = wanted.filter && wanted.path.empty() && wanted.last_lines != 0
                                     ? std::nullopt
                                     : wanted.last_lines,
                   .max_bytes = state_.chunk_bytes,
                   .take_unfinished_line = !wanted.follow && !wanted.path.empty()};
  std::vector<size_t> asked;
  bool has_more = false;
  for (size_t i = 0; i < files_.size(); ++i) {
    if (files_[i].finished) continue;
    if (std::cmp_greater(state_.merger.pending_bytes(first_source_ + i), state_.chunk_bytes)) {
      has_more = true;
      continue;
    }
    asked.push_back(i);
    request.cursors.push_back(files_[i].cursor);
  }
  if (asked.empty()) co_return has_more;

  const int64_t sent_us = state_.now_us();
  asked_at_ = Clock::now();
  was_superseded_ = state_.is_superseded;
  LogChunks reply =
      co_await state_.fleet.ask(host_.place, request, state_.fleet.options().timeout.value_or(10s));
  asked_at_.reset();
  reply.now_us = std::clamp<int64_t>(reply.now_us, 0, latest_believable_us);
  // A clock is corrected only by as much as it is provably wrong. It may be set at any time.
  clock_offset_us_ =
      std::clamp(clock_offset_us_, reply.now_us - state_.now_us(), reply.now_us - sent_us);

  if (reply.chunks.size() != asked.size()) throw Error("its agent sent the wrong number of files");
  std::string_view bytes = reply.attachment;
  for (size_t i = 0; i < asked.size(); ++i) {
    const LogChunk& chunk = reply.chunks[i];
    const std::string_view share = bytes.substr(0, chunk.size);
    bytes.remove_prefix(share.size());
    take(asked[i], chunk, share, reply);
    has_more |= !chunk.at_end;
  }
  state_.is_superseded |= reply.is_superseded;
  if (!reply.growing && !state_.job_ended) state_.job_ended = Clock::now();
  co_return has_more;
}

void HostReader::take(size_t index, const LogChunk& chunk, std::string_view bytes,
                      const LogChunks& reply) {
  const TailRequest& wanted = state_.request;
  File& file = files_[index];
  file.cursor = chunk.next;
  Strings lines = split(bytes, '\n');
  lines.pop_back();
  for (const auto& raw : lines) {
    LogLine line = wanted.path.empty() ? decode_log_line(raw)
                                       : LogLine{reply.now_us, std::string(last_redraw(raw))};
    line.time_us =
        std::clamp<int64_t>(line.time_us, 0, reply.now_us + hold_back_us) - clock_offset_us_;
    line.text = printable(line.text);
    file.complete_until_us = std::max(file.complete_until_us, line.time_us);
    if (!wanted.filter || wanted.filter(line.text))
      state_.merger.add(first_source_ + index, std::move(line));
  }
  // A rank that writes faster than we read would otherwise never let us finish.
  const bool caught_up =
      chunk.at_end || (wanted.path.empty() && file.complete_until_us > state_.started_us);
  // A host that was cut off does not know that the job has gone on without it.
  file.finished = wanted.follow ? chunk.at_end && (!reply.growing || was_superseded_) : caught_up;
  if (chunk.at_end) {
    file.complete_until_us =
        std::max(file.complete_until_us, reply.now_us - clock_offset_us_ - hold_back_us);
  }
  // A rank has no log until it starts.
  if (!wanted.path.empty()) note_error(file, chunk.error);
}

void HostReader::note_error(File& file, const std::string& error) {
  const TailRequest& wanted = state_.request;
  if (std::exchange(file.error, error) == error || error.empty()) return;
  missed_lines_ |= !wanted.follow;
  state_.output.notice(format_text("{}: {}: {}{}", host_.name, wanted.path, error,
                                   wanted.follow ? "; waiting for it" : ""));
}

bool HostReader::should_give_up() const {
  const Deadline now = Clock::now();
  if (!state_.request.follow || now - *failing_since_ > max_outage) return true;
  // A job's hosts answered when it was found. If none of a file's ever has, the list is wrong.
  const bool all_are_silent = !state_.any_answered && state_.outages == state_.request.hosts.size();
  if (all_are_silent && !state_.request.path.empty()) return true;
  return state_.job_ended &&
         now - std::max(*state_.job_ended, *failing_since_) > max_outage_after_end;
}

void HostReader::give_up_if_left_behind() {
  if (done_ || !state_.is_superseded || !is_stalled()) return;
  done_ = missed_lines_ = true;
  state_.output.notice(host_.name + ": it does not answer, so its last lines are missing");
}

bool HostReader::is_stalled() const {
  return failing_since_ || (asked_at_ && Clock::now() - *asked_at_ > stall_limit);
}

int64_t HostReader::horizon_us() const {
  int64_t horizon = INT64_MAX;
  if (done_ || is_stalled()) return horizon;
  for (const auto& file : files_) {
    if (!file.finished) horizon = std::min(horizon, file.complete_until_us);
  }
  return horizon;
}

}  // namespace clusterctl
