#include "trainer/loop/options.hpp"

#include <gmock/gmock.h>

#include <vector>

#include "common/model/trainer_options.hpp"
#include "trainer/collective/failure.hpp"

namespace clusterctl::trainer {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string_view>;

Options parse(Words words) {
  words.insert(words.begin(), "--synthetic");
  return parse_options(words);
}

std::string refusal_of(const Words& words) {
  try {
    parse(words);
  } catch (const Failure& failure) {
    EXPECT_EQ(failure.failure_class(), FailureClass::usage);
    return failure.what();
  }
  return "accepted";
}

TEST(Options, DefaultToAMinuteOfFp32OnCpus) {
  const Options options = parse({});
  EXPECT_EQ(options.model, "resnet50");
  EXPECT_EQ(options.batch_size, 8);
  EXPECT_EQ(options.length.unit, LengthUnit::seconds);
  EXPECT_EQ(options.length.amount, 60);
  EXPECT_EQ(options.precision, Precision::fp32);
  EXPECT_EQ(options.loss_scale, 1);
  EXPECT_EQ(options.bucket_bytes, 16 << 20);
  EXPECT_FALSE(options.larc_eta);
}

TEST(Options, DefaultToFiveEpochsOfScaledFp16OnGpus) {
  const Options options = parse({"--device", "cuda"});
  EXPECT_EQ(options.length.unit, LengthUnit::epochs);
  EXPECT_EQ(options.length.amount, 5);
  EXPECT_EQ(options.precision, Precision::fp16);
  EXPECT_EQ(options.loss_scale, 1024);
  EXPECT_EQ(parse({"--device", "cuda", "--precision", "bf16"}).loss_scale, 1);
}

TEST(Options, TakeValuesAfterASpaceOrAnEqualsSignAndKeepTheLast) {
  const Options options = parse({"--lr=1e-3", "--seed", "1", "--seed", "4294967295", "--larc",
                                 "--lr-decay=linear_cosine", "--fusion-threshold", "0.5"});
  EXPECT_EQ(options.peak_rate, 1e-3);
  EXPECT_EQ(options.seed, 4294967295U);
  EXPECT_EQ(options.larc_eta, 0.013);
  EXPECT_EQ(options.decay, Decay::linear_cosine);
  EXPECT_EQ(options.bucket_bytes, 512 << 10);
}

TEST(Options, RefuseBadValuesAndSayWhatIsAllowed) {
  EXPECT_EQ(refusal_of({"--batch-size", "0"}),
            "--batch-size takes a whole number from 1 to 65536, or max, not '0'");
  EXPECT_EQ(refusal_of({"--precision", "fp"}),
            "--precision takes one of fp32, bf16, fp16, not 'fp'");
  EXPECT_EQ(refusal_of({"--larc=yes"}), "--larc takes no value, not 'yes'");
  for (const std::string_view steps : {"", "-1", "1.5", "3x", " 3", "99999999999999999999"}) {
    EXPECT_THAT(refusal_of({"--steps", steps}), HasSubstr("whole number")) << steps;
  }
  for (const std::string_view rate : {"nan", "inf", "-0.1", "0,1", "1e999"}) {
    EXPECT_THAT(refusal_of({"--lr", rate}), HasSubstr("a number from 0 to 1000")) << rate;
  }
}

TEST(Options, RefuseAMissingValue) {
  EXPECT_THAT(refusal_of({"--steps"}), HasSubstr("--steps takes"));
  EXPECT_THAT(refusal_of({"--save-weights", "--larc"}), HasSubstr("takes a path"));
}

TEST(Options, RefuseUnknownAndContradictoryOptions) {
  EXPECT_THAT(refusal_of({"--batch_size", "8"}), HasSubstr("unknown option '--batch_size'"));
  EXPECT_THAT(refusal_of({"--steps", "1", "--seconds", "1"}), HasSubstr("contradict"));
  EXPECT_THAT(refusal_of({"--larc", "--no-larc"}), HasSubstr("contradict"));
  EXPECT_THAT(refusal_of({"--batch-size", "1", "--image-size", "32"}), HasSubstr("BatchNorm"));
  EXPECT_EQ(refusal_of({"--batch-size", "1", "--image-size", "33"}), "accepted");
  EXPECT_THROW(parse_options({}), Failure);
}

TEST(Options, NameAValueExactlyWhenTheyTakeOne) {
  for (const TrainerOption& option : trainer_options) {
    EXPECT_EQ(option.value_name.empty(), option.kind == TrainerValue::none) << option.name;
    EXPECT_THAT(usage(), HasSubstr(std::string(option.help)));
  }
}

}  // namespace
}  // namespace clusterctl::trainer
