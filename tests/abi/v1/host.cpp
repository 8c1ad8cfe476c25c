// A host on the version 1 headers, which uses the version 1 plugins in the directory that it is
// given.
#include <cmath>
#include <cstdio>
#include <rbm/rbm.hpp>

namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

void use(const std::string& directory) {
  rbm::Context context({{"plugin_path", directory}, {"threads", "2"}});
  bool logged = false, progressed = false;
  context.on_log([&](rbm_log_level, std::string_view message) {
    logged = logged || message.ends_with("comparing services");
  });
  context.on_progress([&](const rbm_progress& progress) { progressed = progress.total > 0; });

  // Two equally likely rows: no model can beat -log 2 = -0.69, and independent units give -2.77.
  const float rows[] = {1, 1, 0, 0, 0, 0, 1, 1};
  const rbm::Data data = context.view(rows, 2, 4);
  const rbm::Trained trained = context.train(data, {{"hidden", "3"},
                                                    {"hidden_type", "v1_unit"},
                                                    {"sampler", "v1_sampler"},
                                                    {"estimator", "v1_estimator:k=3,t=b"},
                                                    {"epochs", "1000"}});
  require(logged && progressed, "a callback was not called");
  require(trained.summary.number("epochs") == 1000, trained.summary.json());

  const rbm::Model model = context.from_bytes(trained.model.to_bytes());
  const rbm::Result result = context.evaluate(model, data);
  const double likelihood = result.number("log_likelihood");
  require(likelihood > -1.5 && likelihood < -0.69, result.json());
  const std::vector<double> energies = context.score(model, data).values<double>();
  require(std::abs((energies[0] + energies[1]) / 2 + result.number("log_z") + likelihood) < 1e-3,
          "the free energies disagree with the likelihood");
  require(context.transform(model, data).columns() == 3, "transform has the wrong width");
  require(model.describe().array("weights").rows == 4, "the weights have the wrong shape");
  const float gap[] = {1, NAN, 0, 0};
  require(context.impute(model, context.view(gap, 1, 4)).values()[1] > 0.5, "impute is wrong");

  for (const char* file : {"/unit.so", "/sampler.so", "/estimator.so"}) {
    const std::string report = context.check_plugin(directory + file).json();
    require(report.find("\"passed\":false") == std::string::npos, report);
  }

  try {
    context.train(data, {{"estimator", "v1_estimator:k=0"}});
    require(false, "an option out of range was accepted");
  } catch (const rbm::Error& error) {
    require(error.status() == RBM_INVALID, error.what());
  }
}

}  // namespace

int main(int count, char** arguments) {
  try {
    require(count == 2, "usage: host DIRECTORY");
    use(arguments[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
