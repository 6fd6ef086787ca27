#include "io/labels.h"

#include "foveal/io.h"
#include "support/support.h"

namespace foveal {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::vector<std::string> parse(std::string_view text) { return parse_labels(text, "names.txt"); }

TEST(Labels, EveryFormGivesTheSameNames) {
  for (const std::string& text : {
           "cat\ncafé"s,
           "\xef\xbb\xbf cat \r\ncafé\r\n\r\n"s,
           "cat\rcafé\r"s,
           "- cat\n- café"s,
           "name,id\ncafé,1\ncat,0"s,
           "0 cat\n1 café"s,
           "1: 'café'\n\n0: cat"s,
           "names:\n  0: cat\n  1: café"s,
           "id,name\n0,cat\n\"1\",\"café\"\n,\n"s,
           "0;cat;\n1;café;"s,
           "0\tcat\n1\tcafé"s,
           "n01440764 cat\nn01443537 café"s,
           R"(["cat", "caf\u00e9"])"s,
           R"({"1": "café", "0": "cat"})"s,
           R"({"café": 1, "cat": 0})"s,
           R"({"eps": 1e-5, "id2label": {"0": "cat", "1": "café"}})"s,
           R"({"0": ["n01", "cat"], "1": ["n02", "café"]})"s,
           R"({0: 'cat', 1: 'caf\xe9',})"s,
           "['cat', 'café']"s,
       }) {
    EXPECT_THAT(parse(text), ElementsAre("cat", "café")) << text;
  }
}

TEST(Labels, KeepsQuotesAndRareCharacters) {
  EXPECT_THAT(parse(R"({0: "it's", 1: '2" pipe', 2: 'a\'b'})"),
              ElementsAre("it's", "2\" pipe", "a'b"));
  EXPECT_THAT(parse("😀\n[none]"), ElementsAre("😀", "[none]"));
  EXPECT_THAT(parse("Class: A\nClass: B"), ElementsAre("Class: A", "Class: B"));
  EXPECT_THAT(parse("[none]\ncat"), ElementsAre("[none]", "cat"));
}

TEST(Labels, AGapIsCalledByItsNumber) {
  EXPECT_THAT(parse("1 person\n3 traffic light"), ElementsAre("0", "person", "2", "traffic light"));
  EXPECT_THAT(parse(R"({"2": "a"})"), ElementsAre("0", "1", "a"));
}

TEST(Labels, ANumberMayBePartOfAName) {
  EXPECT_THAT(parse("0\n1\n2"), ElementsAre("0", "1", "2"));
  EXPECT_THAT(parse("7up\n3d printer"), ElementsAre("7up", "3d printer"));
  EXPECT_THAT(parse("30 km/h\n50 km/h"), ElementsAre("30 km/h", "50 km/h"));
  EXPECT_THAT(parse("8 mm nut\n8 mm bolt"), ElementsAre("8 mm nut", "8 mm bolt"));
  EXPECT_THAT(parse("1 euro\nbutton"), ElementsAre("1 euro", "button"));
  EXPECT_THAT(parse("0 7 up\n1 2 euro"), ElementsAre("7 up", "2 euro"));
}

TEST(Labels, StopsAtWhatIsAmbiguous) {
  EXPECT_FAILS(parse("1 euro\n2 euro"), bad_file, "names.txt: line 1", "'1 euro'", "JSON");
  EXPECT_FAILS(parse("5 cat\n7 dog"), bad_file, "line 1", "could be an id");
  EXPECT_FAILS(parse("0 cat\n1 dog\nbird"), bad_file, "line 3", "'bird' has no id");
  EXPECT_FAILS(parse("cat\n\ndog"), bad_file, "line 2", "blank");
  EXPECT_FAILS(parse("# pets\ncat"), bad_file, "line 1", "# pets");
  EXPECT_FAILS(parse("0.0,cat\n1.0,dog"), bad_file, "line 1", "0.0,cat");
  EXPECT_FAILS(parse("id,label,name\n0,x1,cat"), bad_file, "line 1", "two columns");
  EXPECT_FAILS(parse("cat,dog"), bad_file, "line 1", "one name a line");
}

TEST(Labels, StopsAtWhatIsWrong) {
  EXPECT_FAILS(parse(" \n"), bad_file, "no class names");
  EXPECT_FAILS(parse("0: cat\n0: dog"), bad_file, "line 2", "'cat' and 'dog'");
  EXPECT_FAILS(parse("4000000000: cat"), bad_file, "line 1", "no class id");
  EXPECT_FAILS(parse("c\0a\0t\0"s), bad_file, "line 1", "UTF-8");
  EXPECT_FAILS(parse("cat\rcaf\xe9"), bad_file, "line 2", "UTF-8");
  EXPECT_FAILS(parse("\xed\xa0\xbd"), bad_file, "line 1", "UTF-8");
  EXPECT_FAILS(parse("[\n\"cat\"\n\"dog\"]"), bad_file, "line 3", "JSON");
  EXPECT_FAILS(parse("\n\f[\"cat\"]"), bad_file, "line 2", "JSON");
  EXPECT_FAILS(parse("{0: 'cat', 0: 'dog'}"), bad_file, "twice");
  EXPECT_FAILS(parse(R"({"cat": -1})"), bad_file, "'-1'");
  EXPECT_FAILS(parse("[1, 2]"), bad_file, "number");
  EXPECT_FAILS(read_labels("absent.txt"), bad_file, "absent.txt", "No such file");
}

TEST(Labels, PassesOverALongListOfObjects) {
  std::string text = R"({"names": ["cat"], "annotations": [)";
  for (int i = 0; i < 100'000; ++i) {
    text += "{},";
  }
  EXPECT_THAT(parse(text + "{}]}"), ElementsAre("cat"));
  EXPECT_FAILS(parse(R"({"a": [[], {}, 1, {"b": [], "b": 2}]})"), bad_file, "\"b\" occurs twice");
}

TEST(Labels, ReadsRealFiles) {
  const std::filesystem::path folder = test::data_folder() / "models/labels";
  if (!exists(folder)) {
    GTEST_SKIP() << "no test data in " << folder;
  }
  EXPECT_EQ(read_labels(folder / "coco90.txt").size(), 90);
  EXPECT_EQ(read_labels(folder / "imagenet1001.txt").at(934), "cheeseburger");
  EXPECT_EQ(read_labels(folder / "imagenet1000_synset.txt").at(0), "tench, Tinca tinca");
}

}  // namespace
}  // namespace foveal
