#include "agent/job/files/saves.hpp"

#include <gmock/gmock.h>

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::vector<JobHost> two_hosts = {{"a", 0, 1}, {"b", 1, 1}};
const Deadline noon = Deadline() + 12h;

// A job's files, to which saves are made one after the other.
class SaveHistory {
public:
  FileChange& write(int place, const std::string& name, int64_t bytes = 100'000,
                    Duration at = 0ms) {
    FileChange& change = changes_.emplace_back();
    change.file = {.name = "files/" + name, .hash = {++content_}, .bytes = bytes, .place = place};
    change.first = change.last = noon + at;
    for (const FileVersion& old : files_) {
      if (old.name == change.file.name && old.place == place) change.replaces = old.hash;
    }
    return change;
  }

  void change_folder(ChangeKind kind, const std::string& from, const std::string& to, Duration at) {
    changes_.push_back({.kind = kind,
                        .file = {.name = "files/" + from},
                        .new_name = "files/" + to,
                        .last = noon + at});
  }

  void remove(const std::string& name) { write(0, name).kind = ChangeKind::removed; }

  void commit() {
    files_ = apply_changes(files_, changes_, ++generation_);
    changes_.clear();
  }

  Judgement judge() {
    const FileVersions merged = apply_changes(files_, changes_, generation_ + 1);
    return judge_save(files_, changes_, merged, two_hosts);
  }

  std::string interruption(const AttemptEnd& end) {
    return find_interruption(judge(), files_, changes_, end);
  }
  bool keeps_whole(const AttemptEnd& end) { return keep_what_is_whole(changes_, files_, end); }

  Strings seen_by(int place) const {
    Strings names;
    for (const FileVersion& file : files_for_place(files_, place)) {
      names.push_back(
          format_text("{} of {}", file.name.substr(file.name.find('/') + 1), file.place));
    }
    return names;
  }

private:
  FileVersions files_;
  FileChanges changes_;
  int generation_ = 0;
  char content_ = 0;
};

AttemptEnd killed(int place, Duration at) {
  return {.time = noon + at, .kills = {{place, noon + at}}, .first_killed = place};
}

WriteActivity calm_for(Duration calm) {
  return {.has_changes = true, .calm_ms = calm.count(), .steady_ms = calm.count()};
}

TEST(FileChanges, GiveEachPlaceItsOwnAndOthersTheLastWriters) {
  SaveHistory job;
  job.write(0, "own");
  job.commit();
  job.write(1, "own");
  job.commit();
  EXPECT_THAT(job.seen_by(0), ElementsAre("own of 0"));
  EXPECT_THAT(job.seen_by(2), ElementsAre("own of 1"));

  // Having been given another's, a host that writes over it is the last writer.
  job.write(2, "own").replaces = {2};
  job.commit();
  EXPECT_THAT(job.seen_by(1), ElementsAre("own of 2"));
}

TEST(FileChanges, FollowRenamesInTheirOrder) {
  SaveHistory job;
  job.write(1, "last/shard");
  job.commit();
  job.write(1, "draft/shard", 1, 0ms);
  job.change_folder(ChangeKind::folder_renamed, "last", "previous", 1s);
  job.change_folder(ChangeKind::folder_renamed, "draft", "last", 2s);
  job.write(1, "draft/next", 1, 9s);
  job.commit();
  EXPECT_THAT(job.seen_by(0),
              ElementsAre("draft/next of 1", "last/shard of 1", "previous/shard of 1"));
}

TEST(Saves, AreFamiliarOnlyWithAllThatTheLastHad) {
  SaveHistory job;
  const auto save = [&](int step, size_t parts) {
    const std::vector<std::pair<int, std::string>> all = {
        {0, "model.bin"}, {1, "rng_1"}, {0, "state"}};
    for (size_t i = 0; i < parts; ++i)
      job.write(all[i].first, format_text("step-{}/{}", step, all[i].second));
  };
  save(10, 3);
  EXPECT_EQ(job.judge().save, Save::unfamiliar);
  job.commit();
  for (const size_t parts : {1, 2, 3}) {
    SaveHistory before = job;
    save(20, parts);
    EXPECT_EQ(job.judge().save, parts == 3 ? Save::familiar : Save::partial) << parts;
    job = before;
  }
}

TEST(Saves, LearnTheWholeEvenIfTheFirstWasTakenInHalves) {
  SaveHistory job;
  job.write(0, "step-1/model");
  job.commit();
  job.write(0, "step-1/optimizer");
  job.commit();
  job.write(0, "step-2/model");
  EXPECT_THAT(job.judge().flaw, HasSubstr("step-1/optimizer"));
}

TEST(Saves, DoNotWaitForWhatIsWrittenOnlyAtTheStart) {
  SaveHistory job;
  job.write(0, "config.json", 100);
  job.write(0, "last.pt");
  job.commit();
  job.write(0, "last.pt");
  EXPECT_EQ(job.interruption(killed(1, 50ms)), "");
}

TEST(Saves, ThatLackAFileCountOnceTheyRepeatOrTheJobGoesOn) {
  SaveHistory job;
  job.write(0, "last.pt");
  job.write(0, "best.pt");
  job.commit();
  FileChange& last = job.write(0, "last.pt");
  const FileChange once = last;
  EXPECT_FALSE(is_save_over(job.judge(), calm_for(1h), 1h));
  EXPECT_TRUE(is_save_over(job.judge(), calm_for(90s), 1s));

  SaveHistory again;
  again.write(0, "last.pt");
  again.write(0, "best.pt");
  again.commit();
  FileChange& twice = again.write(0, "last.pt");
  twice.writes = 2;
  twice.first = once.first - 10s;
  EXPECT_TRUE(is_save_over(again.judge(), {.calm_ms = 1000, .steady_ms = 11000}, 1h));
}

TEST(Saves, InPlaceAreNotMixed) {
  SaveHistory job;
  job.write(0, "rank0.pt");
  job.write(1, "rank1.pt");
  job.commit();
  job.write(1, "rank1.pt", 100'000, 0ms);
  FileChange& again = job.write(0, "rank0.pt", 100'000, 5s);
  again.writes = 2;
  again.first = noon;
  EXPECT_FALSE(is_save_over(job.judge(), calm_for(1s), 0s));
  EXPECT_THAT(job.interruption(killed(1, 5500ms)), HasSubstr("previous save"));
}

TEST(Saves, ThatOnlyRemoveOrThatShrinkAreNotTaken) {
  SaveHistory job;
  job.write(0, "last.pt");
  job.commit();
  SaveHistory removing = job;
  removing.remove("last.pt");
  EXPECT_EQ(removing.judge().save, Save::partial);
  SaveHistory smaller = job;
  smaller.write(0, "last.pt", 50'000).wholeness = Wholeness::whole;
  EXPECT_EQ(smaller.judge().save, Save::familiar);
  job.write(0, "last.pt", 50'000);
  EXPECT_EQ(job.judge().save, Save::cut_short);
  EXPECT_EQ(job.interruption({.has_succeeded = true}), "");
}

TEST(Saves, AtAKillAreTrustedOnlyIfTheirFilesWereClosedBefore) {
  SaveHistory job;
  job.write(0, "model");
  EXPECT_THAT(job.interruption(killed(0, 1ms)), HasSubstr("was open"));
  EXPECT_EQ(job.interruption(killed(0, 300ms)), "");

  SaveHistory marking;
  marking.write(1, "tried", 2);
  EXPECT_EQ(marking.interruption(killed(1, 1ms)), "");

  SaveHistory sharded;
  sharded.write(0, "shard-0");
  EXPECT_THAT(sharded.interruption(killed(1, 300ms)), HasSubstr("only some hosts"));
  EXPECT_FALSE(is_save_over(sharded.judge(), calm_for(1s), 0s));

  SaveHistory single;
  single.write(0, "epoch=0-step=10.ckpt");
  EXPECT_EQ(single.interruption(killed(1, 300ms)), "");
}

TEST(Saves, OfAProgramThatNeverPausesKeepAllThatIsWhole) {
  SaveHistory job;
  job.write(0, "part-1", 100'000, 0ms);
  job.write(0, "part-2", 100'000, 5min);
  EXPECT_FALSE(job.keeps_whole(killed(0, 5min)));
  job.write(0, "part-3", 50'000, 20min);
  EXPECT_TRUE(job.keeps_whole(killed(0, 20min)));
  job.commit();
  EXPECT_THAT(job.seen_by(0), ElementsAre("part-1 of 0", "part-2 of 0"));
}

}  // namespace
}  // namespace clusterctl
