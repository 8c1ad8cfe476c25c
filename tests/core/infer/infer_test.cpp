#include <doctest/doctest.h>

#include <cmath>

#include "mixed.hpp"
#include "support/files.hpp"

using namespace rbmkit;
using namespace testing;

namespace {

/// With few hidden units every gap can be summed over; with many, a gap in the mass needs chains.
constexpr size_t kFew = 4, kMany = 20;
constexpr size_t kDraws = 4000;

const std::string kRows = "mass,id,tame,pet\n47.5,r1,yes,dog\n33,r2,no,\n,r3,yes,fox\n,r4,,\n";
const Mixed::Cells kCells[] = {{1, 1, 47.5}, {-1, 0, 33}, {2, 1, -1}, {}};

/// Four standard errors of the mean of independent draws.
double margin(double variance, double draws = kDraws) { return 4 * std::sqrt(variance / draws); }

/// Of a table whose columns are pet, tame and mass.
void check_draws(const Table& drawn, const Mixed::Answer& answer) {
  const double dog = answer.pet[1], tame = answer.tame;
  CHECK(std::abs(share_of(drawn, 0, "dog") - dog) <= margin(dog * (1 - dog)) + 1e-9);
  CHECK(std::abs(share_of(drawn, 1, "yes") - tame) <= margin(std::abs(tame * (1 - tame))) + 1e-9);
  CHECK(std::abs(mean_of(drawn, 2) - answer.mass) <= margin(std::abs(answer.mass_variance)) + 1e-9);
}

std::string many_rows(const std::string& row) {
  std::string text = "pet,tame,mass\n";
  for (size_t i = 0; i < kDraws; ++i) text += row;
  return text;
}

}  // namespace

TEST_CASE("score gives the marginal free energy in the data's units, and marks estimates") {
  for (const size_t hidden : {kFew, kMany}) {
    Mixed mixed(hidden);
    const Table scores = mixed.score(kRows);
    REQUIRE(names_of(scores) == "id,free_energy,estimated");
    CHECK(scores.text(2, 0) == "r3");
    for (size_t row = 0; row < 4; ++row) {
      const bool estimated = hidden == kMany && kCells[row].mass < 0;
      CHECK(scores.value(row, 2) == (estimated ? 1 : 0));
      CHECK(std::abs(scores.value(row, 1) - mixed.given(kCells[row]).free_energy) <
            (estimated ? 0.2 : 1e-4));
    }
    CHECK(names_of(mixed.score("id,pet,tame,mass\nr,cat,no,1\n", {{"carry", "false"}})) ==
          "free_energy");
  }
}

TEST_CASE("score adds the pseudo-likelihood when asked") {
  Mixed mixed(kFew);
  double expected = -3 * mixed.given({1, 1, 47.5}).free_energy;
  for (const Mixed::Cells& rest : {Mixed::Cells{-1, 1, 47.5}, {1, -1, 47.5}, {1, 1, -1}}) {
    expected += mixed.given(rest).free_energy;
  }
  const Table scores =
      mixed.score("pet,tame,mass\ndog,yes,47.5\n", {{"pseudo_likelihood", "true"}});
  REQUIRE(names_of(scores) == "free_energy,pseudo_likelihood");
  // The mass's conditional is itself estimated from draws.
  CHECK(std::abs(scores.value(0, 1) - expected) < 0.2);
}

TEST_CASE("transform gives hidden means, averaged over gaps") {
  for (const size_t hidden : {kFew, kMany}) {
    Mixed mixed(hidden);
    const Table means = mixed.transform(kRows, {{"chains", "1000"}, {"steps", "40"}});
    REQUIRE(means.columns() == 1 + hidden);
    CHECK(means.name(1) == "h1");
    for (size_t row = 0; row < 4; ++row) {
      const double tolerance = hidden == kMany && kCells[row].mass < 0 ? margin(0.05, 1000) : 1e-5;
      const auto expected = mixed.given(kCells[row]).hidden;
      for (size_t j = 0; j < hidden; ++j)
        CHECK(std::abs(means.value(row, 1 + j) - expected[j]) < tolerance);
    }
  }
}

TEST_CASE("impute fills gaps with posterior means and modes, and changes nothing else") {
  for (const size_t hidden : {kFew, kMany}) {
    Mixed mixed(hidden);
    const Table filled =
        mixed.impute(kRows, {{"probabilities", "true"}, {"chains", "1000"}, {"steps", "40"}});
    REQUIRE(names_of(filled) ==
            "mass,id,tame,pet,p(pet=cat),p(pet=dog),p(pet=fox),p(tame=no),p(tame=yes)");
    CHECK(row_of(filled, 0) == "47.5,r1,yes,dog,0,1,0,0,1");
    for (size_t row = 1; row < 4; ++row) {
      const Mixed::Answer answer = mixed.given(kCells[row]);
      const bool chains = hidden == kMany && kCells[row].mass < 0;
      CHECK(std::abs(filled.value(row, 0) - answer.mass) <
            (chains ? margin(answer.mass_variance, 1000) : 1e-3));
      CHECK(std::abs(filled.value(row, 5) - answer.pet[1]) < (chains ? margin(0.25, 1000) : 1e-5));
      CHECK(std::abs(filled.value(row, 8) - answer.tame) < (chains ? margin(0.25, 1000) : 1e-5));
    }
    const auto pets = mixed.given(kCells[1]).pet;
    const char* labels[] = {"cat", "dog", "fox"};
    CHECK(filled.text(1, 3) == labels[std::max_element(pets.begin(), pets.end()) - pets.begin()]);
  }
}

TEST_CASE("imputing a label classifies, whether it is given, wrong or absent") {
  Mixed mixed(kMany);
  const Table absent = mixed.impute("tame,mass\nno,33\n", {{"predict", "pet"}});
  REQUIRE(names_of(absent) == "tame,mass,pet,p(pet=cat),p(pet=dog),p(pet=fox)");
  CHECK(absent.value(0, 3) == doctest::Approx(mixed.given({-1, 0, 33}).pet[0]));
  for (const std::string label : {"fox", "emu", "7", ""}) {
    CHECK(row_of(mixed.impute("tame,mass,pet\nno,33," + label + "\n", {{"predict", "pet"}}), 0) ==
          row_of(absent, 0));
  }
  CHECK(contains(error_of([&] { mixed.impute(kRows, {{"predict", "id"}}); }), "was left out"));
}

TEST_CASE("impute draws from the posterior") {
  Mixed few(kFew), many(kMany);
  const NamedTexts options = {{"fill", "draw"}, {"steps", "30"}};
  check_draws(many.impute(many_rows(",,33\n"), options), many.given({-1, -1, 33}));
  check_draws(few.impute(many_rows(",yes,\n"), options), few.given({-1, 1, -1}));
  check_draws(many.impute(many_rows(",yes,\n"), options), many.given({-1, 1, -1}));
}

TEST_CASE("samples follow the model, given what is clamped") {
  Mixed mixed(kFew);
  const auto sample = [&](NamedTexts options, const std::string& start = "") {
    options.insert(options.end(), {{"count", std::to_string(kDraws)}, {"steps", "60"}});
    return mixed.sample(options, start);
  };
  const Table free = sample({});
  CHECK(names_of(free) == "pet,tame,mass");
  check_draws(free, mixed.given({}));
  check_draws(sample({{"clamp", "mass=39.1"}, {"clamp", "tame=TRUE"}}), mixed.given({-1, 1, 39.1}));
  check_draws(sample({{"clamp", "pet"}}, "pet,mass\ndog,90\n"), mixed.given({1, -1, -1}));

  CHECK(contains(error_of([&] {
                   sample({{"clamp", "pet=emu"}});
                 }),
                 R"(--clamp, column "pet": "emu" is not one of)"));
  CHECK(contains(error_of([&] { sample({{"clamp", "pet"}}); }), "has no value"));
}

TEST_CASE("samples depend on the seed and not on the threads") {
  const auto last = [](size_t threads, const char* seed) {
    return row_of(Mixed(kFew, threads).sample({{"count", "300"}, {"steps", "5"}, {"seed", seed}}),
                  299);
  };
  CHECK(last(1, "1") == last(3, "1"));
  CHECK(last(1, "1") != last(1, "2"));
}

TEST_CASE("chains start from the rows given") {
  const Table same =
      Mixed(kFew).sample({{"steps", "0"}}, "pet,tame,mass\nfox,no,12.5\ncat,yes,61\n");
  REQUIRE(same.rows() == 2);
  CHECK(row_of(same, 0) == "fox,no,12.5");
  CHECK(row_of(same, 1) == "cat,yes,61");
}

TEST_CASE("results keep the form of alignments, images and numbered categories") {
  Mixed mixed(kFew);
  const std::string fasta = ">one\nAC-\n>two\nADY\n";
  mixed.refit(mixed.read(fasta), 2);
  CHECK(mixed.sample({{"steps", "1"}}).alignment());
  CHECK(mixed.sample({{"steps", "1"}, {"clamp", "2=W"}}).text(9, 1) == "W");
  CHECK(mixed.score(fasta).text(1, 0) == "two");
  CHECK(mixed.impute(fasta, {{"predict", "3"}, {"probabilities", "false"}}).sequence_names()[1] ==
        "two");

  TableBuilder picture(1, std::vector<Column>(6), ValueType::kUint8);
  picture.set(0, 0, 255);
  picture.set_image({2, 3, 1, true});
  mixed.refit(picture.finish(), 2);
  const Table means = mixed.sample({{"steps", "1"}, {"means", "true"}});
  CHECK(means.image().value_or(ImageShape{}).width == 3);
  CHECK(means.value(0, 0) == 0.5);
  CHECK(mixed.impute("0,255,NA,0,0,0\n", {{"fill", "mean"}}).value(0, 2) == 127.5);

  mixed.refit(mixed.read("year,side\n2007,-1\n2007,1\n2009,1\n2009,1\n2011,1\n2011,1\n"), 2);
  CHECK(row_of(mixed.impute("year,side\nNA,1\n2011,NA\n"), 0) == "2007,1");
  CHECK(row_of(mixed.impute("year,side\nNA,1\n2011,NA\n"), 1) == "2011,-1");
}
