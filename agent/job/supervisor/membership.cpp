#include "agent/job/supervisor/membership.hpp"

#include <algorithm>

#include "common/text/error.hpp"

namespace clusterctl {
namespace {

constexpr int vacant = -1;

}  // namespace

Membership::Membership(const VoterRecord& voters, int supervisor, Assignment assignment)
    : min_size_(voters.min_size), supervisor_(supervisor), current_(std::move(assignment)) {
  for (const Member& member : voters.members) entries_.push_back({member});
}

std::optional<int> Membership::slot_of(int member) const {
  const std::vector<int>& members = assigned();
  if (member < std::ssize(members) && members[member] == member) return member;
  const auto slot = std::ranges::find(members, member);
  if (slot == members.end()) return std::nullopt;
  return static_cast<int>(slot - members.begin());
}

void Membership::set(int member, Health health, const std::string& why) {
  if (is_unhealthy(member)) return;
  entries_[member].health = health;
  entries_[member].why = why;
}

void Membership::mark_all_unknown() {
  for (Entry& entry : entries_) {
    if (entry.health == Health::healthy) entry.health = Health::unknown;
  }
}

void Membership::expire_unknown() {
  for (int i = 0; i < std::ssize(entries_); ++i) {
    if (entries_[i].health == Health::unknown) mark_away(i, "it did not finish its check in time");
  }
}

std::vector<UnhealthyMember> Membership::unhealthy() const {
  std::vector<UnhealthyMember> members;
  for (int i = 0; i < std::ssize(entries_); ++i) {
    if (is_unhealthy(i)) members.push_back({i, entries_[i].why});
  }
  return members;
}

std::vector<int> Membership::fill_places(const Usable& is_usable) const {
  std::vector<int> filled = assigned();
  std::vector<bool> is_taken(entries_.size());
  for (const int member : filled) is_taken[member] = true;
  for (size_t slot = 0; slot < filled.size(); ++slot) {
    if (is_usable(filled[slot])) continue;
    // The smallest that will do leaves larger ones for larger places.
    const auto cost = [&](int spare) {
      return slot == 0 && spare == supervisor_ ? -1 : entries_[spare].member.gpus;
    };
    const JobHost& place = current_.hosts[slot];
    int& best = filled[slot] = vacant;
    for (int spare = 0; spare < std::ssize(entries_); ++spare) {
      const Member& offer = entries_[spare].member;
      if (!is_taken[spare] && is_usable(spare) && offer.ranks >= place.ranks &&
          offer.gpus >= place.gpus && (best == vacant || cost(spare) < cost(best))) {
        best = spare;
      }
    }
    if (best != vacant) is_taken[best] = true;
  }
  return filled;
}

std::vector<int> Membership::fill_with_healthy() const {
  return fill_places([this](int member) { return entries_[member].health == Health::healthy; });
}

bool Membership::is_enough(const std::vector<int>& filled) const {
  int size = 0;
  for (size_t slot = 0; slot < filled.size(); ++slot)
    size += filled[slot] == vacant ? 0 : current_.hosts[slot].size();
  return size >= min_size_;
}

bool Membership::is_settled() const {
  const auto is_unknown = [](const Entry& entry) { return entry.health == Health::unknown; };
  if (std::ranges::any_of(assigned(), [&](int member) { return is_unknown(entries_[member]); }))
    return false;
  return std::ranges::none_of(entries_, is_unknown) ||
         std::ranges::count(fill_with_healthy(), vacant) == 0;
}

bool Membership::can_go_on() const {
  return is_enough(fill_with_healthy());
}

bool Membership::could_go_on() const {
  return is_enough(fill_places([this](int member) { return !is_unhealthy(member); }));
}

Assignment Membership::plan() const {
  Assignment next{fill_with_healthy(), current_.hosts};
  std::vector<int>& members = next.members;
  if (!is_enough(members)) {
    const Entry& lost = entries_[assigned()[std::ranges::find(members, vacant) - members.begin()]];
    throw Error(
        format_text("no spare is left for {} ({}); clusterctl resume can continue without it",
                    lost.member.name, lost.why));
  }
  for (size_t slot = 0; slot < members.size(); ++slot) {
    if (members[slot] == vacant || members[slot] == assigned()[slot]) continue;
    const Member& spare = entries_[members[slot]].member;
    next.spares[std::exchange(next.hosts[slot].name, spare.name)] = spare.name;
    next.hosts[slot].address = spare.address;
  }
  // The last host moves into a gap, so all others keep their places, and the files of those.
  for (size_t slot = members.size(); slot-- > 0;) {
    if (members[slot] != vacant) continue;
    std::swap(members[slot], members.back());
    std::swap(next.hosts[slot], next.hosts.back());
    members.pop_back();
    next.hosts.pop_back();
  }
  int ranks = 0;
  for (JobHost& host : next.hosts) host.first_rank = std::exchange(ranks, ranks + host.ranks);
  return next;
}

int Membership::successor() const {
  const std::vector<int> filled =
      fill_places([this](int member) { return member != supervisor_ && !is_absent(member); });
  if (filled.front() != vacant) return filled.front();
  const auto is_filled = [](int member) { return member != vacant; };
  if (std::ranges::none_of(filled, is_filled)) return supervisor_;
  return is_enough(filled) ? *std::find_if(filled.rbegin(), filled.rend(), is_filled)
                           : *std::ranges::find_if(filled, is_filled);
}

}  // namespace clusterctl
