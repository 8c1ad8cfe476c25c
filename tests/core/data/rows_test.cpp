// Preprocessing, and the matching of later files.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>

#include "fitted.hpp"
#include "support/files.hpp"

using namespace rbmkit;
using namespace testing;

namespace {

using Floats = std::vector<float>;

const std::string kPets = "pet,tame,mass\ncat,yes,2\ndog,no,6\nfox,no,NA\ncat,yes,\n";

std::vector<uint8_t> ramp() {
  std::vector<uint8_t> pixels(256);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<uint8_t>(i);
  return pixels;
}

Floats unpacked(const Dataset& data, size_t row) {
  std::vector<uint64_t> words((data.columns() + 63) / 64, ~uint64_t{0});
  data.read_bits(row, words.data());
  Floats states;
  for (size_t c = 0; c < 64 * words.size(); ++c) states.push_back(words[c / 64] >> (c % 64) & 1);
  CHECK(std::count(states.begin() + static_cast<long>(data.columns()), states.end(), 1) == 0);
  states.resize(data.columns());
  return states;
}

}  // namespace

TEST_CASE("rows are expanded, standardised and marked for gaps") {
  const Fitted pets(kPets);
  CHECK(states_of(*pets.data, 0) == Floats{1, 0, 0, 1, -1});
  CHECK(states_of(*pets.data, 1) == Floats{0, 1, 0, 0, 1});
  CHECK(states_of(*pets.data, 2) == Floats{0, 0, 1, 0, 0});
  std::vector<uint8_t> gaps(3);
  pets.data->read_missing(2, gaps.data());
  CHECK(gaps == std::vector<uint8_t>{0, 0, 1});
  CHECK(pets.data->log_jacobian(0) == doctest::Approx(-std::log(2)));
  CHECK(pets.data->log_jacobian(2) == 0);
  CHECK(pets.data->place(1, 2) == "t.csv, line 3, column \"mass\"");

  CHECK(states_of(*Fitted(kPets, {{"standardize", "false"}}).data, 1).back() == 6);
  CHECK(states_of(*Fitted(kPets, {{"column_type", "mass=relu"}}).data, 1).back() == 3);
}

TEST_CASE("a large offset costs no precision") {
  const Fitted fitted("t\nNA\n1700000000000.25\n1700000000000.75\n");
  CHECK(states_of(*fitted.data, 1)[0] == -1);
}

TEST_CASE("real columns give the same states in any order") {
  const Fitted fitted("a,b\n0.1,7.3\n0.7,NA\n0.2,1.9\n");
  CHECK(states_of(*fitted.data, 0)[1] == doctest::Approx(1));
  CHECK(fitted.later("b,a\n7.3,0.1\n") == states_of(*fitted.data, 0));
  CHECK(fitted.later("b,a\nNA,0.7\n") == states_of(*fitted.data, 1));
}

TEST_CASE("later files are matched by name, or else by position") {
  const Fitted pets(kPets);
  const Floats dog = {0, 1, 0, 1, 3};
  CHECK(pets.later("mass,extra,tame,pet\n10,x,TRUE,dog\n") == dog);
  CHECK(pets.later("Pet,TAME,mass\nDog,1,10\n") == dog);
  CHECK(pets.later("dog,yes,10\ndog,no,11\n") == dog);
  CHECK(
      contains(pets.later_error("pet,tame,mas\ndog,no,1\n"), R"(lacks the model's column "mass")"));
  CHECK(contains(pets.later_error("1,2\n3,4\n"), "has 2 columns, but the model takes 3"));
  CHECK(contains(pets.later_error("pet,tame,mass\ndog,no,1\nemu,no,1\n"),
                 R"(line 3, column "pet": "emu" is not one of the model's categories ("cat", )"));
  CHECK(contains(pets.later_error("pet,tame,mass\ndog,no,big\n"),
                 R"(line 2, column "mass": "big" is not a number)"));
  CHECK(
      contains(pets.later_error("pet,tame,mass\ndog,2,1\n"), R"(line 2, column "tame": 2 is not)"));

  const Fitted unnamed(matrix(3, {0, 5, 1, 1, 6, 0}), {{"ignore", "2"}});
  CHECK(unnamed.later("a,b,c\n1,9,0\n") == Floats{1, 0});
  CHECK(unnamed.later("0,1\n") == Floats{0, 1});
}

TEST_CASE("bits agree with floats at awkward widths") {
  for (const size_t width : {1, 7, 64, 65, 785}) {
    Floats values(3 * width);
    for (size_t i = 0; i < values.size(); ++i) values[i] = i * i % 7 < 2 ? 1 : 0;
    const Fitted fitted(matrix(width, values));
    REQUIRE(fitted.data->zero_one());
    const Floats last(values.end() - static_cast<long>(width), values.end());
    CHECK(states_of(*fitted.data, 2) == last);
    CHECK(unpacked(*fitted.data, 2) == last);
  }
}

TEST_CASE("byte images are thresholded, drawn from, kept grey or standardised") {
  const Fitted plain(byte_matrix(128, ramp()));
  CHECK(states_of(*plain.data, 0) == Floats(128, 0));
  CHECK(states_of(*plain.data, 1) == Floats(128, 1));

  const Fitted grey(byte_matrix(128, ramp()), {{"binarize", "grey"}});
  CHECK(states_of(*grey.data, 0)[51] == doctest::Approx(0.2));
  CHECK_FALSE(grey.data->zero_one());
  CHECK_FALSE(grey.data->stochastic());
  CHECK(Fitted(byte_matrix(128, ramp()), {{"binarize", "sample"}}).data->stochastic());
  CHECK(states_of(*Fitted(byte_matrix(128, ramp()), {{"visible", "spin"}}).data, 0) ==
        Floats(128, -1));
  CHECK(states_of(*Fitted(byte_matrix(128, ramp()), {{"visible", "gaussian"}}).data, 1) ==
        Floats(128, 1));

  SUBCASE("the model's own zeros and ones are not taken for dark bytes") {
    const Table samples = matrix(128, Floats(128, 1));
    CHECK(states_of(*plain.schema.encode(samples), 0) == Floats(128, 1));
  }
  SUBCASE("a bare model thresholds them too, but not a stray byte") {
    const Schema bare = Schema::identity({{"bernoulli", 128}}, describe_test_unit);
    CHECK(states_of(*bare.encode(plain.table), 0) == Floats(128, 0));
    std::vector<uint8_t> flags(128, 1);
    flags[5] = 200;
    CHECK(contains(error_of([&] { bare.encode(byte_matrix(128, flags)); }), "200 is not 0 or 1"));
  }
  SUBCASE("other scales are halved") {
    const Fitted digits("a,b\n7,16\n8,0\n", {{"binarize", "threshold"}});
    CHECK(states_of(*digits.data, 0) == Floats{0, 1});
    CHECK(states_of(*digits.data, 1) == Floats{1, 0});
    CHECK(contains(digits.later_error("a,b\n9,-3\n"), "-3 is not a brightness"));
  }
}

TEST_CASE("a sparse file gives the dense file's rows") {
  const Fitted flags("1 1:1 70:1\n-1 2:1\n");
  CHECK(flags.unit("label").empty());
  Floats first(70);
  first[0] = first[69] = 1;
  CHECK(unpacked(*flags.data, 0) == first);
  first[69] = 0;
  CHECK(flags.later("1 1:1\n") == first);
  CHECK(flags.later("1 1:1 99:1\n") == first);
  CHECK(contains(flags.later_error("1 1:1\n1 3:2\n"), "line 2"));

  const Fitted sparse(lines(
      "", 6, [](int i) { return i % 3 ? fmt::format("0 1:{} 2:{}", i * 0.3, i % 3) : "0 3:1"; }));
  const Fitted dense(
      lines("", 6, [](int i) { return i % 3 ? fmt::format("{},{},0", i * 0.3, i % 3) : "0,0,1"; }));
  for (size_t row = 0; row < 6; ++row)
    CHECK(states_of(*sparse.data, row) == states_of(*dense.data, row));
  CHECK(sparse.later("0 1:0.3\n") == dense.later("0.3,0,0\n"));
}

TEST_CASE("a schema is stored compactly, and damage to it is refused") {
  CHECK(Fitted(matrix(40000, Floats(40000))).schema.to_json().size() < 100);

  const Fitted pets(kPets);
  const std::string text = pets.schema.to_json();
  const auto load = [&](const std::string& changed) {
    return Schema::from_json(changed, pets.schema.blocks(), describe_test_unit);
  };
  CHECK(load(text).to_json() == text);
  CHECK(load(text).describe().ends_with(
      R"({"name":"mass","unit":"gaussian","offset":4.0,"scale":2.0}])"));
  for (const auto& [from, to] : NamedTexts{{R"("fox")", R"("fox","emu")"},
                                           {R"("first":2)", R"("first":3)"},
                                           {R"("first":2)", R"("first":0)"},
                                           {R"("count":1)", R"("count":4000000000)"},
                                           {R"("scale":2.0)", R"("scale":0)"},
                                           {R"("width":3)", R"("width":2)"},
                                           {R"("width":3)", R"("width":3,"shape":[2,2])"},
                                           {R"("width":3)", R"("width":3,"alignment":true)"},
                                           {R"("boolean":true)", R"("offset":0.5)"}}) {
    std::string changed = text;
    REQUIRE(contains(changed, from));
    changed.replace(changed.find(from), from.size(), to);
    CHECK_MESSAGE(contains(error_of([&] { load(changed); }), "damaged"), changed);
  }
  for (size_t size = 0; size < text.size(); ++size) {
    CHECK(contains(error_of([&] { load(text.substr(0, size)); }), "damaged"));
  }
}
