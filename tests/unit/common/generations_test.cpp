#include <gmock/gmock.h>

#include "common/generations/content_store.hpp"
#include "common/generations/result_names.hpp"
#include "common/text/error.hpp"
#include "tests/support/tree.hpp"

namespace clusterctl {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

const std::string manifest_of_format_1 =
    R"({"format":1,"attempt":2,"number":7,"taken_us":5,"files":1,"bytes":3,"is_safe":true})"
    "\n000102030405060708090a0b0c0d0e0f 3 17 33188 1 6 3/files/a \n\377b\0"s;

TEST(GenerationManifest, OfFormatOneOpensWithAnyBytesInNames) {
  const Generation generation = decode_manifest(manifest_of_format_1);
  EXPECT_EQ(generation.info.id(), "2-7");
  const FileVersion& file = generation.files.at(0);
  EXPECT_EQ(file.name, "files/a \n\377b");
  EXPECT_EQ(std::tuple(file.bytes, file.modified_us, file.mode, file.place, file.generation),
            std::tuple(3, 17, 0100644, 1, 6));
  EXPECT_TRUE(file.is_log && file.is_rewritten);
  EXPECT_TRUE(manifest_of_format_1.ends_with(encode_files(generation.files)));
}

TEST(GenerationManifest, IsRefusedWhereverItIsCutAndWhenANameLeadsOut) {
  for (size_t length = 0; length < manifest_of_format_1.size(); ++length) {
    EXPECT_THROW(decode_manifest(manifest_of_format_1.substr(0, length)), Error) << length;
  }
  for (const char* name : {"files/../x", "/etc/x", "files", "files//x"}) {
    EXPECT_THROW(decode_manifest(encode_manifest({{.files = 1}, {{.name = name}}})), Error) << name;
  }
  EXPECT_THROW(decode_manifest(encode_manifest({{.format = 2}})), Error);
}

TEST(ContentStore, DropsContentThatNoLongerHasItsHash) {
  ContentHasher hasher;
  hasher.add("right");
  const FileVersion file{.name = "files/a", .hash = hasher.result(), .bytes = 5, .mode = 0600};
  const Tree tree({{"content/" + hex_of(file.hash), "wrong"}, {"a", "old"}});
  const ContentStore store(tree.at("content"));
  EXPECT_THROW(store.copy_out(file, tree.at("a")), Error);
  EXPECT_FALSE(store.has(file));
  EXPECT_EQ(read_file(tree.at("a")), "old");
}

TEST(ResultNames, NeverCollideWithEachOtherOrWithAFolder) {
  ResultNames names;
  Strings taken;
  for (const char* name :
       {"files/a", "files/a", "files/a", "workdir/a/b", "workdir/c/d", "files/c"}) {
    taken.push_back(names.take(name, "h/1"));
  }
  EXPECT_THAT(taken, ElementsAre("files/a", "files-h_1/a", "files-h_1+2/a", "workdir-h_1/a/b",
                                 "files/c/d", "files-h_1/c"));
}

TEST(PathPatterns, MatchAnyPartUnlessTheyHaveASlash) {
  for (const char* pattern :
       {"*.pt", "out", "out/", "./out", "/out", "step-?", "out/step-*", "*"}) {
    EXPECT_TRUE(matches_path(pattern, "out/step-1/a.pt")) << pattern;
  }
  for (const char* pattern : {"*.p", "ou", "/step-1", "step-1/a.pt", ""}) {
    EXPECT_FALSE(matches_path(pattern, "out/step-1/a.pt")) << pattern;
  }
}

}  // namespace
}  // namespace clusterctl
