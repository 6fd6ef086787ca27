#include "io/address.h"

#include <fmt/format.h>

#include "support/support.h"

namespace foveal {
namespace {

static_assert(!std::is_convertible_v<Address, std::string> && !fmt::is_formattable<Address>::value);

TEST(Address, MasksEachSecretHoweverTheAddressIsMistyped) {
  for (const std::string shown : {
           "rtsp://admin:***@cam/main",
           "RTSPS://admin:***@[::1]:554",
           "rtsp:/admin:***@cam",
           "rtsp:admin:***@cam",
           "rtsp//admin:***@cam",
           "rtsp;//admin:***@cam",
           "rtsp:\\\\admin:***@cam",
           " rtsp:///admin:***@cam",
           "rstp://admin:***@cam",
           "rstp:***@cam",
           "admin:***@10.0.0.7/main",
           "888888:***@10.0.0.7",
           "rtsp/admin:***@cam",
           "rstp//admin:***@cam",
           "cam:554/user=admin&password=***",
           "//admin:***@cam",
           "/home/rtsp:/admin:***@cam",
           "model.path=http://:***@cam",
           "rtsp://cam/a?Token=***",
           "rtsp://cam/user=admin&password=***&channel=1",
           "http://me:***@cam/?api_key=***",
       }) {
    for (const std::string secret : {"Zq9x", "a:b@c/d?e#f g", "x&y", "1"}) {
      std::string text = shown;
      for (std::size_t at = 0; (at = text.find("***")) != std::string::npos;) {
        text.replace(at, 3, secret);
      }
      const Address address(text);
      EXPECT_TRUE(address.has_secret()) << text;
      EXPECT_EQ(address.reveal(), text);
      if (secret.find('@') == std::string::npos) {
        EXPECT_EQ(address.shown(), shown);
      } else {
        EXPECT_THAT(address.shown(), testing::Not(testing::ContainsRegex("a:b|b@c|d\\?e|f g")));
      }
    }
  }
}

TEST(Address, MasksAPasswordThatHasLostItsAt) {
  EXPECT_EQ(Address("rtsp://admin:Zq9x#10.0.0.7:554/main").shown(), "rtsp://admin:***/main");
  EXPECT_EQ(Address("rtsp://admin:123410.0.0.7").shown(), "rtsp://admin:***");
}

TEST(Address, OthersTextIsMaskedOnlyWhereItHasAScheme) {
  EXPECT_EQ(masking_urls("from rtsp://a:b@cam/1"), "from rtsp://a:***@cam/1");
  for (const char* text :
       {"cam1:part-17@2x.jpg", "Connection to tcp://cam:1?timeout=0 failed: no"}) {
    EXPECT_EQ(masking_urls(text), text);
  }
}

TEST(Address, LeavesFilesAndPlainAddressesAlone) {
  test::TempFolder folder;
  for (const std::string& text :
       {std::string(), std::string("rtsp://cam:554/main"), std::string("rtsp://admin@cam:554"),
        std::string("rtsp://[fe80::1]:554/a:b"), std::string("out/pass=1/a.png"),
        std::string("12:30@line3.html"), std::string("./shift:a@b"),
        std::string("model.labels=a:b@c"), std::string(folder.write("http:a:b@c.png", ""))}) {
    EXPECT_FALSE(Address(text).has_secret()) << text;
    EXPECT_EQ(Address(text).shown(), text);
  }
}

}  // namespace
}  // namespace foveal
