#include <gmock/gmock.h>
#include <unistd.h>

#include "common/folders/image_folder.hpp"
#include "common/folders/log_folder.hpp"
#include "common/text/error.hpp"
#include "tests/support/tree.hpp"

namespace clusterctl {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

void expect_refusal(const Tree& tree, const std::string& words) {
  EXPECT_THAT([&] { list_image_folder(tree.path(), FileSizes::skip); },
              ThrowsMessage<Error>(HasSubstr(words)));
}

TEST(ImageFolder, UsesValidSkipsThumbnailsAndNamesOtherSplits) {
  const Tree tree({{"train/a/1.jpg", ""},
                   {"train/a/@eaDir/1.jpg/SYNOFILE_THUMB_M.jpg", ""},
                   {"train/@eaDir/a/thumb.jpg", ""},
                   {"train/b/1.jpg", ""},
                   {"valid/b/2.jpg", ""},
                   {"test/b/3.jpg", ""}});
  const ImageFolder set = list_image_folder(tree.path(), FileSizes::skip);
  EXPECT_THAT(set.train.classes,
              ElementsAre(FieldsAre("a", testing::SizeIs(1)), FieldsAre("b", testing::SizeIs(1))));
  EXPECT_EQ(set.validation.folder, "valid");
  EXPECT_THAT(set.notes, ElementsAre(HasSubstr("other than train and val: test")));
}

TEST(ImageFolder, FollowsLinksSortsAsPythonDoesAndAlignsTheSplits) {
  const Tree tree({{"train/b/2.JPG", "22"},
                   {"train/b/10.png", "1"},
                   {"elsewhere/x.jpeg", "333"},
                   {"validation/b/1.jpg", ""},
                   {"validation/loose.jpg", ""}});
  ASSERT_EQ(::symlink("../elsewhere", tree.at("train/Z").c_str()), 0);
  ASSERT_EQ(::symlink("nowhere", tree.at("train/b/3.jpg").c_str()), 0);
  const ImageFolder set = list_image_folder(tree.path(), FileSizes::read);
  EXPECT_THAT(set.train.classes,
              ElementsAre(FieldsAre("Z", ElementsAre(FieldsAre("x.jpeg", 3))),
                          FieldsAre("b", ElementsAre(FieldsAre("10.png", 1), FieldsAre("2.JPG", 2),
                                                     FieldsAre("3.jpg", -1)))));
  EXPECT_THAT(set.validation.classes,
              ElementsAre(FieldsAre("Z", IsEmpty()), FieldsAre("b", testing::SizeIs(1))));
  EXPECT_THAT(set.notes,
              ElementsAre(HasSubstr("outside any class's folder: validation/loose.jpg")));
}

TEST(ImageFolder, RefusesWhatCannotBeTrainedOn) {
  expect_refusal(Tree({{"cat/1.jpg", ""}, {"dog/1.jpg", ""}}), "no folder called train");
  expect_refusal(Tree({{"train/1.jpg", ""}, {"train/2.jpg", ""}}), "no folder of images");
  expect_refusal(Tree({{"train/cat/1.jpg", ""}, {"train/dog/1.txt", ""}}), "one folder of images");
  expect_refusal(Tree({{"train/cat/1.jpg", ""}, {"train/d\ng/1.jpg", ""}}), "line break");
  const Tree circle({{"train/cat/1.jpg", ""}, {"train/dog/1.jpg", ""}});
  ASSERT_EQ(::symlink("..", circle.at("train/cat/up").c_str()), 0);
  expect_refusal(circle, "folders deep");
}

TEST(LogFolder, ListsOnlyWholeGenerationsNewestFirst) {
  const Tree copy({{"step-9/w", ""},
                   {"step-10/w", ""},
                   {"step-11.part/w", ""},
                   {"step-012/w", ""},
                   {"best-9.safetensors", ""},
                   {"lock", ""}});
  EXPECT_THAT(list_generations(copy.path()),
              ElementsAre(FieldsAre(10, copy.at("step-10")), FieldsAre(9, copy.at("step-9"))));
  EXPECT_THAT(list_best_files(copy.path()), ElementsAre(FieldsAre(9, testing::_)));
}

}  // namespace
}  // namespace clusterctl
