#include <gmock/gmock.h>

#include <random>
#include <set>

#include "clusterctl/config/job_file.hpp"
#include "clusterctl/config/nearest_word.hpp"
#include "clusterctl/config/secrets.hpp"
#include "clusterctl/config/signatures.hpp"
#include "tests/support/tree.hpp"

namespace clusterctl {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(EnvFile, ReadsWhatDotenvDoes) {
  const Variables expected = {{"A", "x#y=z"}, {"B", "$A \\n"}, {"C", "1\n2\n\"3\""}, {"D", ""}};
  EXPECT_EQ(parse_env_file("# note\n\nexport A = x#y=z # why\nB='$A \\n'\nD=\n"
                           "C=\"1\n2\\n\\\"3\\\"\" # end",
                           "f"),
            expected);
}

TEST(Secrets, TokensAndPasswordsAreToldFromSettingsWithSimilarNames) {
  const std::string issued = "hf_" + std::string(34, 'a');
  for (const auto& [name, value] : Variables{{"HF_TOKEN", "abcdef"},
                                             {"WANDB_API_KEY", "abc"},
                                             {"AWS_SECRET_ACCESS_KEY", "a/b"},
                                             {"PGPASSWORD", "x"},
                                             {"wandb_key", std::string(40, 'f')},
                                             {"ANYTHING", issued},
                                             {"PIP_INDEX_URL", "https://ann:pass@example.org/a"}}) {
    EXPECT_TRUE(is_plainly_secret(name, value)) << name;
  }
  for (const auto& [name, value] : Variables{{"TOKENIZERS_PARALLELISM", "false"},
                                             {"MAX_TOKENS", "1000000"},
                                             {"EOS_TOKEN", "<|endoftext|>"},
                                             {"HF_TOKEN_PATH", "/run/token"},
                                             {"HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"},
                                             {"AWS_ACCESS_KEY_ID", "AKIAAAAAAAAAAAAAAAAA"},
                                             {"SORT_KEY", "loss"},
                                             {"REPOSITORY", "ssh://git@example.org:22/a@b"}}) {
    EXPECT_FALSE(is_plainly_secret(name, value)) << name;
  }
}

TEST(EnvFile, AnErrorHasTheLineAndNeverTheValue) {
  for (const char* text : {"A=1\nhunter2", "A=1\nB=\"hunter2\nC=3", "A=1\nhunter2 x=1"}) {
    EXPECT_THAT([&] { parse_env_file(text, "f"); },
                ThrowsMessage<InputError>(AllOf(HasSubstr("f:2:"), Not(HasSubstr("hunter2")))));
  }
}

TEST(EnvFile, AnyValueSurvivesDoubleQuotes) {
  std::mt19937 random(2);
  const std::string_view letters = "an\"'\\#$= \n";
  for (int round = 0; round < 500; ++round) {
    std::string value;
    std::string quoted;
    for (size_t left = random() % 12; left > 0; --left) {
      value += letters[random() % letters.size()];
      if (value.back() == '"' || value.back() == '\\') quoted += '\\';
      quoted += value.back();
    }
    ASSERT_EQ(parse_env_file("A=\"" + quoted + "\"\nB=1\n", "f"),
              (Variables{{"A", value}, {"B", "1"}}));
  }
}

TEST(Yaml, AnAliasThatHoldsItselfIsRefused) {
  EXPECT_THAT([] { parse_yaml("a: &a [*a, *a]", "f"); },
              ThrowsMessage<InputError>(HasSubstr("f:1:")));
}

TEST(Yaml, AStrayCommaIsRefusedWithItsLine) {
  EXPECT_THAT([] { parse_yaml("# a\n, b", "f"); }, ThrowsMessage<InputError>(HasSubstr("f:2: ")));
}

TEST(JobFile, ChannelsAndOutputCountFromItsFolder) {
  const Tree tree({{"data/a", ""}});
  for (const std::string channel : {"[train=data]", "{train: data}"}) {
    tree.write("job.yaml", "channel: " + channel + "\noutput: out\n");
    const auto entries = read_job_file(tree.at("job.yaml"), {"channel", "output"});
    EXPECT_EQ(entries.at(0).texts(), Strings{"train=" + tree.at("data")});
    EXPECT_EQ(entries.at(1).text, tree.at("out"));
  }
}

TEST(JobFile, SuggestsOnlyWhatIsNear) {
  const Strings flags = {"gpus", "max-restarts", "workdir", "hang-timeout", "timeout"};
  EXPECT_EQ(nearest_word("max-restart", flags), "max-restarts");
  EXPECT_EQ(nearest_word("restarts", flags), "max-restarts");
  EXPECT_EQ(nearest_word("gpu", flags), "gpus");
  EXPECT_EQ(nearest_word("partition", flags), "");
}

TEST(Signatures, EachOfOursHasANameOfItsOwnAndAFix) {
  std::set<std::string> names;
  for (const Signature& signature : parse_signatures(built_in_signatures, "ours")) {
    EXPECT_TRUE(names.insert(signature.name).second && !signature.fix.empty()) << signature.name;
  }
  EXPECT_TRUE(names.contains("cuda.out_of_memory"));
}

}  // namespace
}  // namespace clusterctl
