#include <sys/stat.h>

#include <csignal>

#include "workspace.hpp"

namespace testing {
namespace {

const std::string comparing =
    "compare data.csv -o out --hidden 4 --batch-size 10 --epochs 20 --seeds 2 --log-entries 4 ";

ino_t inode_of(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return status.st_ino;
}

}  // namespace

TEST_CASE_FIXTURE(Workspace, "compare records each run's held-out likelihood and gradient error") {
  write("valid.csv", read("data.csv").substr(0, 240));
  const Json results =
      json(comparing + "--validation valid.csv --estimator exact acd:k=1,l=2").at("estimators");
  REQUIRE(results.size() == 2);
  CHECK(results[0].at("gradient_error") < 1e-8);
  CHECK(results[1].at("gradient_error") > 1e-2);

  const double first = json("eval out/runs/exact-seed0.safetensors valid.csv").at("log_likelihood");
  const double second =
      json("eval out/runs/exact-seed1.safetensors valid.csv").at("log_likelihood");
  CHECK(results[0].at("validation").get<double>() == doctest::Approx((first + second) / 2));
  CHECK(results[0].at("validation_deviation").get<double>() ==
        doctest::Approx(std::abs(first - second) / std::sqrt(2)));

  const std::string curves = read("out/curves.csv"), page = read("out/report.html");
  CHECK(curves.starts_with("estimator,seed,update,epoch,seconds,"));
  CHECK(occurrences(curves, "\nexact,") == 8);
  CHECK(occurrences(curves, "\n\"acd:k=1,l=2\",1,") == 4);
  CHECK(context.read(path("out/summary.csv")).rows() == 2);
  for (const char* chart : {"(exact) against updates", "(exact) against seconds",
                            "Gradient error against updates", "Gradient error against seconds"}) {
    CHECK_MESSAGE(contains(page, chart), chart);
  }
  CHECK(occurrences(page, "data:image/png;base64,iVBORw0KGgo") == 4);
}

TEST_CASE_FIXTURE(Workspace, "compare starts each seed's estimators alike, and holds rows out") {
  const Json results = json(comparing + "--estimator cd pcd --learning-rate 0").at("estimators");
  CHECK(parameters("out/runs/cd-seed0.safetensors") ==
        parameters("out/runs/pcd-seed0.safetensors"));
  CHECK(parameters("out/runs/cd-seed0.safetensors") != parameters("out/runs/cd-seed1.safetensors"));
  CHECK(results[0].at("validation").is_number());
  CHECK(Json::parse(read("out/runs/cd-seed0.json")).at("rows") == kRows - 13);
}

TEST_CASE_FIXTURE(Workspace, "compare carries on from finished runs, and refuses changes") {
  refuses(comparing + "--estimator cd pcd:chain=1", "\"chain\"");
  refuses(comparing + "--estimator cd cd", "given twice");
  refuses(comparing + "--estimator cd --momentum 7", "momentum");

  const std::string first = "out/runs/cd-seed0.safetensors";
  Process process(root(), rbm_words(comparing + "--estimator cd cd:k=100000"));
  REQUIRE(process.wait_until([&] { return has("out/runs/cd_k_100000-seed0.json"); }));
  process.send(SIGINT);
  CHECK(process.wait().status == 130);
  const ino_t finished = inode_of(path(first));

  refuses(comparing + "--estimator cd --l2 0.1", "--l2 is 0.1, but was 0");
  CHECK(json(comparing + "--estimator cd pcd --l2 0.0").at("estimators")[1].at("runs") == 2);
  CHECK(inode_of(path(first)) == finished);
  write("data.csv", read("data.csv").substr(24));
  refuses(comparing + "--estimator cd", "DATA is");
}

TEST_CASE_FIXTURE(Workspace, "a report keeps names as text, and needs no other file") {
  std::string table = "<script>alert(1)</script>,b\n";
  for (int row = 0; row < 20; ++row) table += row % 3 == 0 ? "<img/src=x>,1\n" : "a&b',0\n";
  write("<i>.csv", table);
  succeeds("train <i>.csv -o <b>m --epochs 30 --log-entries 3 --validation <i>.csv");
  const Json answer = json("report <b>m <i>.csv -o page.html");
  CHECK(answer["evaluation"]["log_likelihood"] == json("eval <b>m <i>.csv").at("log_likelihood"));

  const std::string page = read("page.html");
  for (const char* markup : {"<script", "<img/", "<i>", "<b>", "a&b", "href=", "nan,", "inf,"}) {
    CHECK_MESSAGE(!contains(page, markup), markup);
  }
  CHECK(contains(page, "&#60;script&#62;alert(1)"));
  CHECK(occurrences(page, " src=") == occurrences(page, " src=\"data:image/png"));
  CHECK(context.read(path("page.curves.csv")).rows() == 3);

  write("bare", zero_model(Json::object()));
  CHECK(json("report bare -o bare.html") == Json{{"report", "bare.html"}});
}

}  // namespace testing
