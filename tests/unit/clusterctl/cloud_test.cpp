#include <gmock/gmock.h>

#include "clusterctl/cloud/ec2/launch_request.hpp"
#include "clusterctl/cloud/ec2/terms.hpp"
#include "clusterctl/cloud/image/dockerfile.hpp"
#include "clusterctl/cloud/image/registry.hpp"
#include "clusterctl/remote/inventory/hostfile.hpp"
#include "clusterctl/sweep/report/summary.hpp"
#include "common/os/ip.hpp"
#include "common/text/quantities.hpp"
#include "common/text/timestamp.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;

TEST(Dockerfile, BaseImagesHaveTheirArgumentsFilledInAndAreNotStages) {
  const std::string text =
      "# FROM comment\nARG HUB=\"a.io\" TAG\nARG IMAGE=$HUB/one\n"
      "FROM --platform=linux/amd64 \\\n  ${IMAGE}:${TAG:-9} AS Build\nARG HUB=late\n"
      "from build\nFROM scratch\nFROM $HUB/two\n";
  EXPECT_THAT(base_images(text, {}), ElementsAre("a.io/one:9", "a.io/two"));
  EXPECT_THAT(base_images(text, {{"HUB", "b.io"}, {"TAG", "1"}}),
              ElementsAre("b.io/one:1", "b.io/two"));
  EXPECT_THAT(base_images("FROM ${", {}), ElementsAre(""));
}

TEST(Registry, OnlyAmazonsOwnGetsAnEcrPassword) {
  EXPECT_EQ(ecr_region("1.dkr.ecr.eu-west-1.amazonaws.com"), "eu-west-1");
  EXPECT_EQ(ecr_region("1.dkr-ecr.eu-west-1.on.aws"), "eu-west-1");
  EXPECT_EQ(ecr_region("1.dkr-ecr.eu-west-1.on.aws.example.org"), "");
  EXPECT_EQ(ecr_region("1.dkr.ecr.cn-north-1.amazonaws.com.cn"), "cn-north-1");
  EXPECT_EQ(ecr_region("1.dkr.ecr.eu-west-1.amazonaws.com.example.org"), "");
  EXPECT_EQ(registry_of("team/app:1"), "");
  EXPECT_EQ(registry_of("host:5000/app"), "host:5000");
}

TEST(Registry, ARepositoryKeepsItsPortAndLosesItsTagAndDigest) {
  EXPECT_EQ(repository_of("host:5000/team/app:1@sha256:ab"), "host:5000/team/app");
  EXPECT_EQ(repository_of("host:5000/app"), "host:5000/app");
  EXPECT_EQ(repository_of("app:1"), "app");
}

TEST(Terms, AnInstanceWithoutTheirTagsIsJudgedByItsDescription) {
  const FleetSpec terms = terms_of(parse_json(R"({
    "InstanceLifecycle": "spot", "Placement": {"GroupName": "near"},
    "IamInstanceProfile": {"Arn": "arn:aws:iam::1:instance-profile/reader"},
    "NetworkInterfaces": [{"InterfaceType": "interface"}, {"InterfaceType": "efa-only"}],
    "SecurityGroups": [{"GroupId": "sg-own"}]})"));
  FleetSpec spec{.instance_profile = "reader"};
  inherit_terms(spec, {.instances = {{.terms = terms}}});
  EXPECT_TRUE(spec.is_private && spec.is_spot && !spec.without_efa);
  EXPECT_EQ(spec.placement_group, "near");
  EXPECT_THAT(spec.security_groups, ElementsAre("sg-own"));
}

TEST(Endpoint, OnlyWhatTheInternetRoutesIsPublic) {
  for (const char* ip : {"10.0.0.1", "172.31.255.255", "192.168.1.1", "100.127.0.1", "127.0.0.2",
                         "::1", "fd00::1", "fe80::1", "::ffff:10.0.0.1"}) {
    EXPECT_FALSE(Endpoint::parse(ip, 22)->is_public()) << ip;
  }
  for (const char* ip :
       {"172.32.0.1", "100.128.0.1", "192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1"}) {
    EXPECT_TRUE(Endpoint::parse(ip, 22)->is_public()) << ip;
  }
}

TEST(LaunchRequest, AFirstCardWithoutEfaIsPassedOver) {
  const LaunchPlan plan{.lacking = 1, .type = {.network_cards = 17, .efa_devices = 16}};
  const Json interfaces = launch_request(plan, {})["NetworkInterfaces"];
  ASSERT_EQ(interfaces.size(), 17);
  for (int card = 0; card < 17; ++card) {
    EXPECT_EQ(interfaces[card]["NetworkCardIndex"], card);
    EXPECT_EQ(interfaces[card]["InterfaceType"], card == 0 ? "interface" : "efa-only");
  }
}

TEST(Hostfile, KeepsTheOptionsOfAProvisionedHost) {
  const std::string line = "u@192.0.2.1 address=10.0.0.1 identity=~/k.pem host_key_alias=i-1";
  EXPECT_EQ(hostfile_line(parse_hostfile(line, "hosts").hosts.at(0)), line);
  for (const char* bad : {"a address=b", "a address=::1", "a identity=", "a host_key_alias=a,b"}) {
    EXPECT_THROW(parse_hostfile(bad, "hosts"), InputError) << bad;
  }
}

TEST(Summary, TakesTheMedianAndScalesFromTheFewestHosts) {
  const auto run = [](int hosts, double speed, RunState state = RunState::succeeded) {
    return clusterctl::Run{
        .fleet = "f", .hosts = hosts, .state = state, .images_per_second = speed, .price = 9};
  };
  const auto cells = summarise({run(8, 3000), run(2, 900), run(2, 1000), run(2, 1100),
                                run(2, 1, RunState::failed), run(1, 5, RunState::failed)});
  ASSERT_EQ(cells.size(), 3);
  EXPECT_FALSE(cells[0].images_per_second);
  EXPECT_EQ(cells[1].images_per_second, 1000);
  EXPECT_DOUBLE_EQ(*cells[1].spread, 0.1);
  EXPECT_DOUBLE_EQ(*cells[1].cost_per_million, 5);
  EXPECT_DOUBLE_EQ(*cells[2].efficiency, 0.75);
  EXPECT_FALSE(cells[2].spread);
}

TEST(Quantities, AreReadWholeOrNotAtAll) {
  EXPECT_EQ(parse_span("1.5h"), 90min);
  for (const char* bad : {"", "8", "h", "-1h", "nanh", "1e9d", "1h30m"})
    EXPECT_FALSE(parse_span(bad)) << bad;
  EXPECT_EQ(parse_price("$32.77"), 32.77);
  for (const char* bad : {"", "$", "3,5", "-1", "inf"}) EXPECT_FALSE(parse_price(bad)) << bad;
  EXPECT_EQ(timestamp_text(*parse_timestamp("2026-01-01T00:30:00.5+01:00")),
            "2025-12-31T23:30:00Z");
}

}  // namespace
}  // namespace clusterctl
