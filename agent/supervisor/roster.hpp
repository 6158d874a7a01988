#pragma once

#include "common/model/requests.hpp"

namespace clusterctl {

// Which member is which of the job's hosts, and who takes the place of one that is unfit. A place
// keeps its ranks, so the job's size and mpirun's hostfile never change.
class Roster {
public:
  Roster(std::vector<Member> members, std::vector<JobHost> hosts);

  // For each of the job's hosts, its member.
  const std::vector<int>& seated() const { return seated_; }
  const std::vector<JobHost>& hosts() const { return hosts_; }
  std::optional<int> seat_of(int member) const;

  // A member that has joined is in doubt until it is found fit. One that is unfit stays so.
  void join(int member) { set(member, Health::in_doubt); }
  void doubt_all();
  void find_fit(int member) { set(member, Health::fit); }
  void find_unfit(int member, const std::string& why);
  void expire_doubts();

  // Whether no answer that is still due could change the outcome of `reseat`.
  bool is_settled() const;
  // Returns the spares that it seated, by the host that each replaces. Throws Error, changing
  // nothing, when a place cannot be filled.
  std::map<std::string, std::string> reseat();

private:
  enum class Health { absent, in_doubt, fit, unfit };
  struct Entry {
    Member member;
    Health health = Health::absent;
    std::string why_unfit = "its keeper was never started";
  };
  void set(int member, Health health);
  // -1 where no fit member is left for a place.
  std::vector<int> best_seating() const;

  std::vector<Entry> entries_;
  std::vector<JobHost> hosts_;
  std::vector<int> seated_;
};

}  // namespace clusterctl
