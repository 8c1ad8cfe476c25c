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

}  // namespace testing
