#include <doctest/doctest.h>

#include <rbm/plugin.hpp>

#include "fixture.hpp"
#include "support/error.hpp"

namespace {

/// An estimator that runs whatever a test gives it, and counts its calls as its state.
class Scripted : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "scripted";
  static constexpr auto summary = "Runs a test's function";
  static constexpr rbm_option options[] = {rbm::real_option("rate", "0.5", 0, 1, "A number"),
                                           rbm::text_option("read", "rate", nullptr, "An option")};
  static inline std::function<void(const rbm::Batch&, rbm::Step&)> script;
  static inline double rate = 0;
  static inline size_t latest_calls = 0;

  explicit Scripted(const rbm::Setup& setup) { rate = setup.real(setup.text("read")); }

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    latest_calls = ++calls_;
    script(batch, step);
  }
  std::string save() const override { return std::to_string(calls_); }
  void load(std::string_view bytes) override { calls_ = std::stoul(std::string(bytes)); }

 private:
  size_t calls_ = 0;
};

struct Sdk : testing::BuiltIns {
  Sdk() { context.registry.add(rbm::plugin_table<Scripted>()); }

  /// The status and message of one step.
  std::string run(const decltype(Scripted::script)& script, const std::string& spec = "scripted") {
    Scripted::script = script;
    const rbm_status status = rbmkit::guard([&] {
      rbmkit::Stepper stepper(trial.engine, "gibbs", spec, suite.key);
      trial.estimate(stepper, 0, {1, 2, 3});
    });
    return status == RBM_OK ? "" : std::to_string(status) + " " + rbmkit::last_error();
  }

  rbmkit::Trial trial{suite, 1};
};

}  // namespace

TEST_CASE_FIXTURE(Sdk, "whatever a plugin throws becomes a message under its name") {
  CHECK(run([](auto&, auto&) { throw std::runtime_error("boom"); }) ==
        "1 estimator scripted: boom");
  CHECK(run([](auto&, auto&) { throw rbm::Error(RBM_INVALID, "no"); }) ==
        "2 estimator scripted: no");
  CHECK(run([](auto&, auto&) { throw 42; }).starts_with("1 estimator scripted: it threw"));
  CHECK(testing::contains(run({}, "scripted:read=k"), "option k, which it does not declare"));
  CHECK(run([](auto&, auto&) {}, "scripted:rate=0.25").empty());
  CHECK(Scripted::rate == 0.25);
}

TEST_CASE_FIXTURE(Sdk, "arrays of the wrong size are refused before the core reads them") {
  const auto refused = [&](const std::function<void(rbm::Chains&, rbm::Step&)>& misuse) {
    const std::string outcome = run([&](const rbm::Batch& batch, rbm::Step& step) {
      auto chains = step.chains_from(batch);
      misuse(chains, step);
    });
    return testing::contains(outcome, "are needed") || testing::contains(outcome, "is empty");
  };
  CHECK(refused([](rbm::Chains& c, auto&) { c.write(RBM_VISIBLE, arma::fmat(4, 2)); }));
  CHECK(refused([](rbm::Chains& c, auto&) { c.write(RBM_VISIBLE, {}); }));
  CHECK(refused([](rbm::Chains& c, auto&) { c.clamp(arma::uchar_mat(1, 3)); }));
  CHECK(refused([](rbm::Chains& c, auto&) { c.swap(c, {1, 0}); }));
  CHECK(refused([](rbm::Chains& c, auto&) { c.sweep(1, rbm::Target().tempered({1, 1})); }));
  CHECK(refused([](auto& c, rbm::Step& step) { step.gradient().add(c, {.factors = {1, 2}}); }));
  CHECK(refused([](auto&, rbm::Step& step) { step.parameters().write("weights", {1, 2}); }));
}

TEST_CASE_FIXTURE(Sdk, "copies outlive the replica that they were made from") {
  const std::string outcome = run([](const rbm::Batch& batch, rbm::Step& step) {
    auto copies = step.chains_from(step.chains_from(batch).replica(0));
    const auto reused = step.chains_from(batch);  // frees the replica, which ASan would notice
    step.advance(copies, 1);
    CHECK(copies.read(RBM_VISIBLE).n_cols == reused.read(RBM_VISIBLE).n_cols);
  });
  CHECK(outcome.empty());
}

TEST_CASE_FIXTURE(Sdk, "matrices have a column per chain, and agree with the energy's formula") {
  const std::string outcome = run([](const rbm::Batch& batch, rbm::Step& step) {
    CHECK(step.model().tensors() ==
          std::vector<std::string>{"weights", "visible.bias", "hidden.bias"});
    CHECK(batch.weights()[2] == 3);
    CHECK(batch.total_weight() == 6);
    CHECK(batch.missing().is_empty());
    const arma::fmat w = step.model().read("weights"), a = step.model().read("visible.bias"),
                     b = step.model().read("hidden.bias");

    auto chains = step.chains_from(batch, 2);
    chains.sample(RBM_HIDDEN);
    const arma::fmat v = chains.read(RBM_VISIBLE), h = chains.read(RBM_HIDDEN);
    const arma::fmat field = chains.conditional(RBM_HIDDEN, RBM_FIELD);
    const arma::vec energy = chains.energy(), free_energy = chains.free_energy(RBM_VISIBLE);
    const arma::vec log_density = chains.log_density(RBM_HIDDEN, chains);
    REQUIRE(v.n_cols == 6);
    for (size_t c = 0; c < v.n_cols; ++c) {
      double expected = 0;
      for (size_t i = 0; i < v.n_rows; ++i) expected -= a(i) * v(i, c);
      for (size_t j = 0; j < h.n_rows; ++j) {
        double input = 0;
        for (size_t i = 0; i < v.n_rows; ++i) input += w(j, i) * v(i, c);
        CHECK(field(j, c) == doctest::Approx(input));
        expected -= (b(j) + input) * h(j, c);
      }
      CHECK(energy[c] == doctest::Approx(expected));
      CHECK(log_density[c] == doctest::Approx(free_energy[c] - expected));
    }

    chains = chains.select({5, 2});
    CHECK(chains.size() == 2);
    CHECK(chains.energy()[1] == doctest::Approx(energy[2]));
  });
  CHECK(outcome == "");
}

TEST_CASE_FIXTURE(Sdk, "only overridden functions are exported, and state passes through them") {
  const auto plugin = context.registry.find(RBM_KIND_ESTIMATOR, "scripted");
  CHECK((plugin->estimator.observe == nullptr));
  CHECK((context.registry.find(RBM_KIND_ESTIMATOR, "cd")->estimator.save == nullptr));

  Scripted::script = [](auto&, auto&) {};
  rbmkit::Stepper first(trial.engine, "gibbs", "scripted", suite.key);
  rbmkit::Stepper second(trial.engine, "gibbs", "scripted", suite.key);
  for (uint64_t index = 0; index < 3; ++index) trial.estimate(first, index);
  second.load(first.save());
  trial.estimate(second, 3);
  CHECK(Scripted::latest_calls == 4);
}

TEST_CASE("the plugin in the manual is the one that is built") {
  CHECK(testing::contains(testing::read_file(testing::source("docs/plugins.md")),
                          testing::read_file(testing::source("plugins/estimators/cd/cd.cpp"))));
}
