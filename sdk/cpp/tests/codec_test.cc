#include "container.h"

using namespace std::chrono_literals;
using namespace std::string_literals;

TEST(values_have_the_bytes_that_the_protocol_gives) {
  CHECK(encoded(nullptr, true, false) == "\0\1\1\1\0"s);
  CHECK(encoded(0, -1, 1, 300u) == "\2\0\2\1\2\2\2\xd8\4"s);
  CHECK(encoded(INT64_MIN) == "\2" + std::string(9, '\xff') + "\1");
  CHECK(encoded(uint64_t{1} << 63) == "\3" + std::string(9, '\x80') + "\1");
  CHECK(encoded(1.5f) == "\4\0\0\0\0\0\0\xf8\x3f"s);
  CHECK(encoded("hi", egret::Bytes{"hi"}) == "\5\2hi\6\3hi");
  CHECK(encoded(egret::Time{-1, 5, 60}, 1us) == "\7\1\5\x78\x08\xd0\x0f");
  CHECK(encoded(Numbers{7}, Numbers{}) == "\x09\2\2\x0e\x09\1");
  CHECK(encoded(std::map<std::string, Value>{{"k", Value()}}) == "\x0a\2\5\1k\0"s);
  CHECK(egret::Decoder("\x09\0"s).get<Numbers>().empty());
}

TEST(a_struct_of_standard_types_makes_the_round_trip) {
  enum class Colour { red, blue };
  struct Visit {
    std::optional<int> missing, present;
    std::pair<uint64_t, Colour> pair;
    std::vector<bool> flags;
    std::string text;
    egret::Clock::time_point at;

    auto fields() { return std::tie(missing, present, pair, flags, text, at); }
  };
  Visit visit{{}, -4, {UINT64_MAX, Colour::blue}, {true, false}, "\xff\0"s, egret::Clock::time_point(-1500ms)};
  CHECK(Value(visit).as<Visit>().fields() == visit.fields());
  CHECK(Value(visit.at) == Value(egret::Time{-2, 500'000'000, 0}));
  CHECK_THROWS("expected a list of 6, but found one of 1", Value(Numbers{1}).as<Visit>());
}

TEST(a_value_that_does_not_fit_its_type_is_refused) {
  CHECK_THROWS("expected an integer, but found a string", Value("1").as<int>());
  CHECK_THROWS("256 is not from 0 to 255", Value(256).as<uint8_t>());
  CHECK_THROWS("-1 is not from 0", Value(-1).as<uint64_t>());
  CHECK_THROWS("9223372036854775808 is not from", Value(uint64_t{1} << 63).as<int64_t>());
  CHECK_THROWS("read it as an egret::Time", Value(egret::Time{INT64_MIN}).as<egret::Clock::time_point>());
  CHECK(Value(3).as<double>() == 3.0);
}

TEST(damaged_bytes_throw_and_are_never_read_beyond) {
  std::string whole = encoded(std::tuple{"text", 1.5, egret::Time{1 << 30}, Numbers{1, 1 << 20}, egret::Bytes{"b"}});
  for (size_t size = 0; size < whole.size(); ++size) {
    CHECK_THROWS("cut short", egret::Decoder(whole.substr(0, size)).skip());
  }
  std::string deep;
  while (deep.size() < 100'000) deep += "\x09\2";
  CHECK_THROWS("nest too deep", egret::Decoder(deep).skip());
  CHECK_THROWS("unknown tag 110", egret::Decoder("nonsense").skip());
  CHECK_THROWS("more than 64 bits", egret::Decoder(std::string(11, '\xff')).varint());

  for (size_t i = 0; i < whole.size() * 256; ++i) {
    std::vector<char> bytes(whole.begin(), whole.end());
    bytes[i / 256] = static_cast<char>(i);
    try {
      CHECK(egret::Decoder({bytes.data(), bytes.size()}).skip().size() <= bytes.size());
    } catch (const egret::DecodeError&) {
      // Anything else, and any read that the sanitizer objects to, fails the test.
    }
  }
}
