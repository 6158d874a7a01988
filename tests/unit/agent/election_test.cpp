#include <gmock/gmock.h>

#include "agent/job/shim/relay.hpp"
#include "tests/simulation/history.hpp"

namespace clusterctl {
namespace {

using simulation::Defect;
using simulation::run_history;

// `./dev simulate` runs far more.
TEST(Election, KeepsAttemptsApartAndGoesOnWithAMajority) {
  int takeovers = 0;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    const simulation::Outcome outcome = run_history(seed);
    ASSERT_EQ(outcome.overlap, "") << "seed " << seed;
    ASSERT_TRUE(outcome.has_progressed || !outcome.was_progress_due) << "seed " << seed;
    takeovers += outcome.terms - 1;
  }
  EXPECT_GT(takeovers, 100);
}

TEST(Election, TheSimulationCatchesAMissingLeaseOrMajority) {
  for (const Defect defect : {Defect::ranks_outlive_their_lease, Defect::votes_hide_leases,
                              Defect::minority_passes_for_majority}) {
    uint32_t seed = 0;
    while (seed < 2000 && run_history(seed, defect).overlap.empty()) ++seed;
    EXPECT_LT(seed, 2000U) << static_cast<int>(defect);
  }
}

TEST(Voters, HalfIsAQuorumOnlyWithTheTieBreaker) {
  const VoterSet four{{0, 1, 2, 3}, 2};
  EXPECT_TRUE(four.is_quorum([](int member) { return member >= 2; }));
  EXPECT_FALSE(four.is_quorum([](int member) { return member < 2; }));
}

TEST(Voters, AChangeNeedsBothSetsAndMayHaveEndedInEither) {
  const Voters changing{{{0, 1, 2, 3}, 0}, VoterSet{{0, 1, 2, 3}, 3}};
  const auto is_upper_half = [](int member) { return member >= 2; };
  EXPECT_FALSE(changing.is_quorum(is_upper_half));
  EXPECT_TRUE(changing.may_be_quorum(is_upper_half));
}

TEST(Relay, DeliversEachMessageOnceAndInOrderAcrossBrokenLinks) {
  Relay sender(7);
  Relay receiver(7);
  std::string received;
  const auto deliver = [&](const PeerMessage& message) {
    if (receiver.receive(message.relay)) received += message.attachment;
  };
  deliver(sender.push("a"));
  sender.push("b");
  deliver(sender.push("c"));
  deliver(Relay(6).push("stale"));
  for (const PeerMessage& message : sender.unconfirmed()) deliver(message);
  EXPECT_EQ(received, "abc");
  sender.receive(receiver.header());
  EXPECT_TRUE(sender.unconfirmed().empty());
}

}  // namespace
}  // namespace clusterctl
