#include <gtest/gtest.h>

#include "common/model/requests.hpp"
#include "common/os/files.hpp"
#include "common/wire/frame.hpp"

namespace clusterctl {
namespace {

TEST(Frames, SurviveAnySplitAndCarryRawBytes) {
  const LogChunks sent{.now_us = 7, .attachment = std::string("\xff\0\n", 3)};
  std::string buffer;
  int received = 0;
  for (const char byte : encode_frame(pack(sent)) + encode_frame(pack(sent))) {
    buffer += byte;
    if (const auto frame = take_frame(buffer)) {
      EXPECT_EQ(unpack<LogChunks>(*frame).attachment, sent.attachment);
      EXPECT_EQ(unpack<LogChunks>(*frame).now_us, 7);
      ++received;
    }
  }
  EXPECT_EQ(received, 2);
  EXPECT_EQ(buffer, "");
}

TEST(Frames, AnAbsurdSizeOrAnotherKindIsRefused) {
  std::string chatter = "Welcome to Ubuntu";
  EXPECT_THROW(take_frame(chatter), Error);
  EXPECT_THROW(unpack<Listening>(pack(Done{})), Error);
}

TEST(Codec, IgnoresUnknownFieldsAndDefaultsAbsentOnes) {
  const auto request = Codec<ListJobs>::decode(R"({"job":"a","from_the_future":[1]})");
  EXPECT_EQ(request.job, "a");
  EXPECT_EQ(request.most, 0);
}

TEST(Codec, RefusesWhatIsNotThatValue) {
  for (const std::string& text : {std::string("{"), std::string("[]"),
                                  std::string(R"({"most":"1"})"), std::string(100000, '[')}) {
    EXPECT_THROW(Codec<ListJobs>::decode(text), Error) << text.substr(0, 20);
  }
  EXPECT_THROW(Codec<JobRecord>::decode(R"({"status":{"state":"dancing"}})"), Error);
}

// Users keep these records, so this sample must open whole in every later release.
TEST(Codec, OpensAJobRecordOfFormat1) {
  const auto record =
      Codec<JobRecord>::decode(read_file("tests/samples/job-record-1.json").value());
  EXPECT_EQ(record.format, 1);
  EXPECT_EQ(record.index, 1);
  EXPECT_EQ(record.job.id, "261225-051755-ec2c");
  EXPECT_EQ(record.job.name, "nightly");
  EXPECT_EQ(record.job.created_us, 1798175875000000);
  EXPECT_EQ(record.job.command.at(1), "--synthetic");
  EXPECT_EQ(record.job.hosts.at(1).name, "node02");
  EXPECT_EQ(record.job.ranks(), 3);
  EXPECT_EQ(record.job.attempt, 1);
  const JobRequest& request = record.job.request;
  EXPECT_EQ(std::tuple(request.procs, request.environment, request.name, request.recipe,
                       request.weights_source),
            std::tuple(3, "conda:train", "nightly", "standard", "hf:a/b"));
  EXPECT_EQ(std::tuple(request.interfaces.at(0), request.variables.at("NCCL_DEBUG"),
                       request.mpi_options.at(0), request.trainer_options.at("--weights")),
            std::tuple("eth0", "INFO", "-v", "~/w"));
  EXPECT_EQ(record.status.state, JobState::failed);
  EXPECT_EQ(record.status.ended_us, 1798175893000000);
  const Cause cause = record.status.cause.value();
  EXPECT_EQ(std::tuple(cause.host, cause.rank, cause.exit_code, cause.message, cause.fix),
            std::tuple("node02", 2, 1, "rank 2 exited with status 1: no room", "make some"));
  const RankEnd& failed = record.rank_ends.at(0);
  EXPECT_EQ(std::tuple(failed.rank, failed.exit_code), std::tuple(2, 1));
  EXPECT_EQ(record.rank_ends.at(1).signal, "SIGTERM");
  EXPECT_TRUE(record.rank_ends.at(1).asked);
}

}  // namespace
}  // namespace clusterctl
