// What a model remembers of its columns, and how later files are matched to them.
#include <cmath>
#include <numeric>

#include "workspace.hpp"

namespace testing {
namespace {

constexpr const char* kBriefly = " -o m --hidden 2 --epochs 2 --checkpoint ./c";

std::string repeated(const std::string& rows, size_t times) {
  std::string out;
  for (size_t i = 0; i < times; ++i) out += rows;
  return out;
}

Json first_column(const Workspace& workspace) { return workspace.json("inspect m")["columns"][0]; }

double first_score(const Workspace& workspace, const std::string& rows) {
  workspace.write("later.csv", rows);
  return workspace.json("score m later.csv")["columns"]["free_energy"][0];
}

}  // namespace

TEST_CASE_FIXTURE(Workspace, "numbers that mark gaps do so in any spelling and format, and later") {
  write("marked.csv", "x,y\n1.5,0.5\n-999.0,1.5\n2.5,2.5\n-8e2,0.5\n");
  write("marked.svm", "0 1:1.5 2:0.5\n0 1:-999 2:1.5\n0 1:2.5 2:2.5\n0 1:-800 2:0.5\n");
  context.write(context.read(path("marked.csv")), path("marked.npy"));
  for (const std::string file : {"marked.svm", "marked.npy", "marked.csv"}) {
    CAPTURE(file);
    succeeds("train " + file + kBriefly + " --missing=-999 --missing=-800");
    CHECK(first_column(*this)["offset"] == 2);
  }
  CHECK(first_score(*this, "x,y\n-999,1.5\n") == first_score(*this, "x,y\nNA,1.5\n"));
  CHECK(std::abs(json("impute m marked.csv")["columns"]["x"][1].get<double>() - 2) < 1);
}

TEST_CASE_FIXTURE(Workspace, "a number is matched to its own label, not to one that equals it") {
  write("codes.csv", "code,on\n" + repeated("007,1\n007,1\n007,1\n7,0\n8,0\n", 20));
  succeeds(std::string("train codes.csv") + kBriefly);
  const double alone = first_score(*this, "code,on\n7,0\n");
  CHECK(alone == first_score(*this, "code,on\n7,0\n007,0\n"));
  CHECK(alone != first_score(*this, "code,on\n007,0\n"));
}

TEST_CASE_FIXTURE(Workspace, "impute fills in the column's own values") {
  write("days.csv", "day,on\n" + repeated("20240101,1\n20240103,0\n20240105,0\n", 20));
  succeeds(std::string("train days.csv --column-type day=categorical") + kBriefly);
  write("gap.csv", "day,on\nNA,1\n");
  CHECK(json("impute m gap.csv")["columns"]["day"][0].get<int>() % 2 == 1);

  write("mixed.csv", "light,sign\n" + repeated("16,1\n2,-1\n", 20));
  succeeds(std::string("train mixed.csv --binarize threshold --column-type sign=spin") + kBriefly);
  write("gap.csv", "light,sign\n16,NA\n");
  CHECK(std::abs(json("impute m gap.csv")["columns"]["sign"][0].get<double>()) == 1);
}

TEST_CASE_FIXTURE(Workspace, "mostly dim data keep their own full brightness") {
  write("counts.csv", "a,b\n" + repeated("1,1\n1,0\n1,1\n", 10) + "5,4\n");
  succeeds(std::string("train counts.csv --binarize threshold") + kBriefly);
  CHECK(first_column(*this)["scale"] == 5);
  CHECK(first_score(*this, "a,b\n1,1\n1,1\n5,0\n") == first_score(*this, "a,b\n0,0\n"));
  write("fractions.csv", "a,b\n1,0.2\n");
  CHECK(contains(rbm("score m fractions.csv").err, "from 0 to 1"));
}

TEST_CASE_FIXTURE(Workspace, "a column's scale survives large values and rows without weight") {
  write("weighted.csv", "x,w\n1e12,0\n" + repeated("0.5,1\n4.5,1\n", 10));
  succeeds(std::string("train weighted.csv --weight-column w") + kBriefly);
  CHECK(first_column(*this)["scale"] == 2);
  write("times.svm", repeated("0 1:1700000000.5\n0 1:1700000004.5\n", 10));
  succeeds(std::string("train times.svm") + kBriefly);
  CHECK(first_column(*this)["scale"] == 2);
}

TEST_CASE_FIXTURE(Workspace, "options that --init overrules are mentioned, and not recorded") {
  train_quickly();
  const Outcome outcome = rbm("train data.csv -o more --init m --epochs 1 --ignore 1 --json");
  CHECK(contains(outcome.err, "--ignore has no effect"));
  CHECK_FALSE(Json::parse(outcome.out)["options"].contains("ignore"));
}

}  // namespace testing
