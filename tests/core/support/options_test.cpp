#include "support/options.hpp"

#include <doctest/doctest.h>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/memory.hpp"

using namespace rbmkit;
using testing::contains;
using testing::error_of;

namespace {

constexpr rbm_option kDeclared[] = {
    integer_option("k", "1", 1, kNoLimit, ""),
    real_option("rate", "", 0, 1, ""),
    boolean_option("fast", "false", ""),
    text_option("method", "auto", "auto|exact", ""),
};

std::string refusal(const std::string& name, const std::string& value) {
  return error_of([&] { Options("job", kDeclared, {{name, value}}); });
}

}  // namespace

TEST_CASE("options resolve to canonical text, and the last of a name counts") {
  const Options options("job", kDeclared, {{"k", "2"}, {"fast", "Yes"}, {"k", "1e5"}});
  CHECK(options.count("k") == 100000);
  CHECK(options.all("k").size() == 2);
  CHECK_FALSE(options.has("rate"));
  CHECK(options.resolved() == NamedTexts{{"k", "100000"}, {"fast", "true"}, {"method", "auto"}});
}

TEST_CASE("a wrong option is named with what would be right") {
  CHECK(contains(refusal("q", "1"), "k, rate, fast, method"));
  CHECK(contains(refusal("k", "0"), "whole number of at least 1"));
  CHECK(contains(refusal("method", "ais"), "auto, exact"));
  CHECK(contains(refusal("fast", "maybe"), "true or false"));
  for (const char* value : {"1.5", "", "2x", "nan", "inf", "1e300"})
    CHECK(!refusal("k", value).empty());
  CHECK(contains(refusal("rate", "2"), "from 0 to 1"));
}

TEST_CASE("a SPEC parses and prints") {
  CHECK(Spec::parse(" acd: k=1 , l=10").text() == "acd:k=1,l=10");
  CHECK(Spec::parse("cd").options.empty());
  for (const char* text : {"", ":k=1", "cd:k", "cd:=1", "cd:k=1,"})
    CHECK_THROWS_AS(Spec::parse(text), Error);
}

TEST_CASE("quoted text cannot steer a terminal") {
  CHECK(quote("a\x1b[2J\n") == "\"a\\x1b[2J\\x0a\"");
}

TEST_CASE("a job that cannot fit is refused by name") {
  CHECK(contains(error_of([] { require_memory(1e18, "the table"); }), "the table would need"));
  CHECK_NOTHROW(require_memory(1e6, "the table"));
}
