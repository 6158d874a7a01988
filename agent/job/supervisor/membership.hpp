#pragma once

#include "agent/job/supervisor/state.hpp"
#include "common/text/strings.hpp"

namespace clusterctl {

// The hosts of an attempt.
struct Assignment {
  std::vector<int> members;
  std::vector<JobHost> hosts;
  std::map<std::string, std::string> spares;  // By the host that each replaces.
};

// Which member is which of the job's hosts, and who takes the place of one that is lost or
// unhealthy. A place keeps its ranks. One that no spare can fill is dropped, if the job may shrink.
class Membership {
public:
  // The first place goes to the `supervisor` if it is vacant and that member can fill it.
  Membership(const VoterRecord& voters, int supervisor, Assignment assignment);

  // For each of the job's hosts, its member.
  const std::vector<int>& assigned() const { return current_.members; }
  std::optional<int> slot_of(int member) const;

  // A member that has joined has unknown health until it passes its check. One that is away may
  // come back, and one that is unhealthy stays so.
  void join(int member) { set(member, Health::unknown); }
  void mark_all_unknown();
  void mark_healthy(int member) { set(member, Health::healthy); }
  void mark_away(int member, const std::string& why) { set(member, Health::away, why); }
  void mark_unhealthy(int member, const std::string& why) { set(member, Health::unhealthy, why); }
  // Those that have not answered count as away.
  void expire_unknown();
  bool is_away(int member) const { return entries_.at(member).health == Health::away; }
  bool is_unhealthy(int member) const { return entries_.at(member).health == Health::unhealthy; }
  bool is_absent(int member) const { return is_away(member) || is_unhealthy(member); }
  const std::string& why_absent(int member) const { return entries_.at(member).why; }
  std::vector<UnhealthyMember> unhealthy() const;

  // Whether no answer that is still due could change the outcome of `plan`.
  bool is_settled() const;
  bool can_go_on() const;
  // Whether it could, if those that are away came back.
  bool could_go_on() const;
  // Throws Error when too few places can be filled.
  Assignment plan() const;
  void adopt(Assignment assignment) { current_ = std::move(assignment); }
  // Who would probably have the first place without the supervisor's host, or else the results.
  int successor() const;

private:
  enum class Health { unknown, healthy, away, unhealthy };
  struct Entry {
    Member member;
    Health health = Health::unknown;
    std::string why;
  };
  using Usable = std::function<bool(int member)>;

  void set(int member, Health health, const std::string& why = {});
  // For each place its member, or -1.
  std::vector<int> fill_places(const Usable& is_usable) const;
  std::vector<int> fill_with_healthy() const;
  bool is_enough(const std::vector<int>& filled) const;

  std::vector<Entry> entries_;
  int min_size_;
  int supervisor_;
  Assignment current_;
};

}  // namespace clusterctl
