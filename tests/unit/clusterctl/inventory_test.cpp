#include <gmock/gmock.h>

#include <random>
#include <set>

#include "clusterctl/remote/inventory/hostfile.hpp"
#include "clusterctl/remote/inventory/inventory_text.hpp"
#include "clusterctl/remote/inventory/ranges.hpp"
#include "clusterctl/remote/inventory/selection.hpp"
#include "clusterctl/remote/sources/load.hpp"
#include "common/os/files.hpp"
#include "common/text/error.hpp"

namespace clusterctl {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// "user@label/port*slots", with only the parts that are set.
std::string shown(const std::vector<Host>& hosts) {
  Strings parts;
  for (const auto& host : hosts) {
    parts.push_back((host.user.empty() ? "" : host.user + "@") + host.label +
                    (host.port ? format_text("/{}", *host.port) : "") +
                    (host.slots ? format_text("*{}", *host.slots) : ""));
  }
  return join(parts, " ");
}

TEST(Hostfile, ReadsWhatUsersBring) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a slots=8\nb", "a*8 b"},
      {"a\nb\nA\na\n", "a*3 b"},
      {"me@a port=2222\nb username=you", "me@a/2222 you@b"},
      {"me@corp.example@a", "me@corp.example@a"},
      {"a slots = 4 max-slots= 8\nb max_slots=2\nc cpu=3", "a*4 b*2 c*3"},
      {"n[08-10] slots=2", "n08*2 n09*2 n10*2"},
      {"r[1-2]n[1,3],x", "r1n1 r1n3 r2n1 r2n3 x"},
      {"n[01:03]\nm[1-5/2]\nk[0:4:4]", "n01 n02 n03 m1 m3 m5 k0 k4"},
      {"10.0.0.[1-2]", "10.0.0.1 10.0.0.2"},
      {"::1\n[fd00::2]\nme@[fd00::3]:2222 slots=1", "::1 fd00::2 me@fd00::3/2222*1"},
      {"a port=1\na port=2", "a:1/1 a:2/2"},
      {"n1.east\nn1.west", "n1.east n1.west"},
      {"# all\n\n  a\t slots=1 # one\nb // two\n/* c\nd */ e", "a*1 b e"},
      {"\xEF\xBB\xBF"
       "a slots=2\r\nb\r\n",
       "a*2 b"},
      {"a\rb\r", "a b"},
      {"lab/gpu+1\nlab:b\nbüro%2", "lab/gpu+1 lab:b büro%2"},
      {"[one]\na slots=2\nn[a:b]\n[two]\na", "a*2 na nb"},
      {"a\u00A0slots=2", "a*2"},
      {std::string("\xFF\xFE"
                   "a\0\r\0\n\0b\0",
                   10),
       "a b"},
  };
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(shown(parse_hostfile(text, "f").hosts), expected) << text;
}

TEST(Hostfile, RefusesWithFileLineAndFix) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a:4", "slots or a port"},
      {"a 4", "slots=4"},
      {"a b", "one host on each line"},
      {"a gpus=8", "slots="},
      {"a slots=0", "from 1 to"},
      {"a slots=", "from 1 to"},
      {"a slots=4.5", "whole number"},
      {"a port=65536", "65535"},
      {"a slots=1 slots=2", "twice"},
      {"a slots=4 max_slots=2", "less than"},
      {"first slots=2", "also on line 1"},
      {"you@first", "another user"},
      {"^a", "--exclude"},
      {"[g*]", "name for a group"},
      {"[gpu] a", "one host on each line"},
      {"10.0.0.0/24", "not a host name"},
      {"a/../b", "not a host name"},
      {"\u201Ca\u201D", "not a host name"},
      {"slots=4", "host first"},
      {"n[3-1]", "upward"},
      {"n[01-100][001-02]", "unequally"},
      {"n[1-", "brackets"},
      {"n[a-c]", "numbers"},
      {"n[1-99999999999]", "limit of 10000"},
      {"r[1-200]n[1-200]", "limit of 10000"},
      {"n[1-10000]", "limit of 10000"},
      {"-oProxyCommand", "not a host name"},
      {"a;reboot", "not a host name"},
      {"ssh://a", "not a host name"},
      {"8", "not a host name"},
      {"10.0.0.256", "not a host name"},
      {"@group", "user name"},
      {"#include more", "#include"},
      {"/* open", "never ends"},
      {std::string("a\0b", 3), "not text"},
      {"*", "not a host name"},
      {"10.0.0.[08-10]", "leading zeros"},
  };
  for (const auto& [line, expected] : cases) {
    try {
      parse_hostfile("first\n" + line + "\n", "f");
      ADD_FAILURE() << line;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("f:2: ")) << line;
      EXPECT_THAT(error.what() + error.fix(), HasSubstr(expected)) << line;
      EXPECT_NE(error.fix(), "") << line;
    }
  }
  EXPECT_THROW(parse_hostfile("# nothing\n", "f"), InputError);
}

TEST(Hostfile, RandomTextGivesHostsThatAreSafeForSshOrAnInputError) {
  std::mt19937 random(4);
  const Strings pieces = split("a|1|0|[|]|-|,|:|::|@|=| |\n|slots|port|#|/|*|.|%", '|');
  int accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (size_t n = random() % 9; n > 0; --n) text += pieces[random() % pieces.size()];
    try {
      for (const auto& host : parse_hostfile(text, "f").hosts) {
        EXPECT_THAT(host.name, testing::MatchesRegex("[a-z0-9:.%][-a-z0-9:.%/]*")) << text;
        ++accepted;
      }
    } catch (const InputError&) {
      continue;
    }
  }
  EXPECT_GT(accepted, 500);
}

TEST(Hostfile, TheExampleIsValid) {
  EXPECT_EQ(parse_hostfile(read_file("hosts.example").value(), "f").hosts.size(), 11U);
}

TEST(Inventory, AnApplicationsPortIsNoSshPortOnceTheFileIsAnsibles) {
  const auto hosts = [](const char* text, const char* file) {
    return shown(parse_inventory(text, file).value().hosts);
  };
  EXPECT_EQ(hosts("[web]\na port=80", "hosts"), "a/80");
  EXPECT_EQ(hosts("[web]\na port=80", "hosts.ini"), "a");
  EXPECT_EQ(hosts("[web]\na port=80 ansible_user=me slots=2", "hosts"), "me@a*2");
  EXPECT_EQ(hosts("; ours\n[web]\na:2222 role=cache\nb\nb", "hosts"), "a/2222 b");
  EXPECT_EQ(hosts("a\na # ansible_user=me", "hosts"), "a*2");
}

TEST(Inventory, RefusesWithPlaceAndFixAndWithoutPasswords) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"[g]\na ansible_password=my secret", "f:2: a variable has no"},
           {"[g:children]\nh\n[i]\na", "f:2: there is no group called h"},
           {"a\n[g:vars]\nx=1", "f:2: there is no group called g"},
           {"a\n[g:children]\nh\n[h:children]\ng", "form a loop"},
           {"[g:kids]\na ansible_port=1", "f:1: [g:kids] is not"},
           {"[g]\na slot=4", "f:2: a: slot="},
           {"a ansible_port=ssh", "f:1: a: 'ssh' is not"},
           {"a ansible_host=-oProxyCommand", "not a host name"},
           {"a ansible_connection=docker", "docker"},
           {"a ansible_user=\"{{ lookup('env', 'U') }}\"", "only Ansible can fill in"},
           {"a ansible_user={{x}} x={{x}}{{x}}", "only Ansible can fill in"},
           {"a ansible_ssh_common_args='-F ssh.cfg'", "with -F"},
           {"all:\n  hosts:\n    - a", "f:2: hosts must be a map"},
           {"all:\n  host:\n    a:", "f:2: a group has no host"}}) {
    try {
      select_hosts(parse_inventory(text, "f").value(), {});
      ADD_FAILURE() << text;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what() + error.fix(), HasSubstr(expected)) << text;
      EXPECT_THAT(error.what(), testing::Not(HasSubstr("secret")));
    }
  }
}

TEST(Inventory, WhatIsWrittenGivesTheSameHostsAndGroups) {
  const auto everything = [](const Inventory& inventory) {
    Strings lines;
    for (const Host& host : inventory.hosts) {
      const std::set<std::string> groups(host.groups.begin(), host.groups.end());
      lines.push_back(host.label + ": " + hostfile_line(host) + shell_line(host.ssh_options) +
                      join({groups.begin(), groups.end()}, ","));
    }
    return lines;
  };
  for (const char* text :
       {"c\n[g]\nme@a slots=2\nb port=1\nb port=2\n[h]\na", "[g]\na:22 slots=2\n[h:children]\ng",
        "[g]\na ansible_host=10.0.0.1\n[all:vars]\n"
        "ansible_ssh_common_args='-o ProxyCommand=\"ssh -W %h:%p it\" -J b'"}) {
    const Inventory first = parse_inventory(text, "f").value();
    EXPECT_TRUE(first.problems.empty());
    EXPECT_EQ(everything(parse_inventory(inventory_text(first.hosts), "f").value()),
              everything(first));
  }
}

TEST(Ranges, FoldAsPeopleWriteThem) {
  for (const char* list :
       {"node[01-07,09]", "n[8-11]", "a,b2", "10.0.0.[1-3]", "gpu[1-4]-ib0", "::1,::2"}) {
    EXPECT_EQ(fold_names(expand_ranges(list)), list);
  }
  EXPECT_EQ(fold_numbers({5, 0, 2, 1, 1}), "0-2,5");
}

TEST(Ranges, FoldingLosesNoName) {
  std::mt19937 random(5);
  for (int round = 0; round < 1000; ++round) {
    std::set<std::string> names;
    for (size_t n = 1 + random() % 20; n > 0; --n) {
      names.insert(format_text("r{}n{:0{}}{}", random() % 2, 5 + random() % 8, 1 + random() % 3,
                               random() % 9 == 0 ? "x" : ""));
    }
    const Strings listed(names.begin(), names.end());
    EXPECT_THAT(expand_ranges(fold_names(listed)), testing::UnorderedElementsAreArray(listed));
  }
}

TEST(Selection, NamedHostsKeepTheirOptionsAndOthersAreAdded) {
  const Inventory listed = parse_hostfile(
      "me@n[1-3] slots=2\n[local]\nlo port=1\nlo port=2\n[odd]\nn1\nn3\n[none]", "f");
  const auto select = [&](Strings only, Strings excluded) {
    return shown(select_hosts(listed, {"f", std::move(only), std::move(excluded)}));
  };
  EXPECT_EQ(select({"n3,other", "you@n1 n3"}, {}), "me@n3*2 other you@n1*2");
  EXPECT_EQ(select({}, {"n[1-2]", "lo:1"}), "me@n3*2 lo:2/2");
  EXPECT_EQ(select({"lo"}, {"n1"}), "lo:1/1 lo:2/2");
  EXPECT_EQ(select({"@odd,@local", "@none"}, {"lo:1"}), "me@n1*2 me@n3*2 lo:2/2");
  EXPECT_EQ(select({"@all"}, {"@odd", "@local"}), "me@n2*2");
  EXPECT_THAT([&] { select({}, {"@od"}); },
              ThrowsMessage<InputError>(HasSubstr("no group called")));
  EXPECT_THAT([&] { select({}, {"n4"}); }, ThrowsMessage<InputError>(HasSubstr("n4 is not one")));
  EXPECT_THAT([&] { select({"n1"}, {"n1"}); },
              ThrowsMessage<InputError>(HasSubstr("no host is left")));
  EXPECT_THAT([&] { select({"n1:4"}, {}); }, ThrowsMessage<InputError>(HasSubstr("--hosts: ")));
}

}  // namespace
}  // namespace clusterctl
