// A plugin of each kind on the version 1 SDK. They take detours, so as to call every service.
#include <rbm/plugin.hpp>

namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw rbm::Error(RBM_FAILED, what + " has changed");
}

/// x in {0, 2}, with U(x) = -b x.
class Unit : public rbm::UnitType {
 public:
  static constexpr auto name = "v1_unit";
  static constexpr auto summary = "0 or 2";
  using UnitType::UnitType;

  rbm::UnitInfo describe() const override {
    return {.tensors = {{"bias", RBM_TENSOR_TRAINABLE | RBM_TENSOR_BIAS}}, .states = {0, 2}};
  }
  void mean(const Matrix& b, const Matrix& field, Matrix& out) const override {
    of_log_odds(RBM_MAP_SIGMOID, b, field, out);
    out *= 2;
  }
  void sample(const Matrix& b, const Matrix& field, rbm::Random& random,
              Matrix& out) const override {
    Matrix uniform(arma::size(out));
    random.uniform(uniform);
    of_log_odds(RBM_MAP_SIGMOID, b, field, out);
    for (size_t i = 0; i < out.n_elem; ++i) out[i] = uniform[i] < out[i] ? 2 : 0;
  }
  void log_partition(const Matrix& b, const Matrix& field, Matrix& out) const override {
    of_log_odds(RBM_MAP_SOFTPLUS, b, field, out);
  }
  void energy(const Matrix& b, const Matrix& x, Matrix& out) const override {
    for (size_t i = 0; i < out.n_elem; ++i) out[i] = -b[i % b.n_rows] * x[i];
  }
  void energy_gradient(const Matrix&, const Matrix& x, size_t, Matrix& out) const override {
    out = -x;
  }
  void log_partition_gradient(const Matrix& b, const Matrix& field, size_t,
                              Matrix& out) const override {
    mean(b, field, out);
  }
  void initialize(const Statistics* data, Matrix& start, Matrix& base) const override {
    for (size_t i = 0; data && i < base.n_elem; ++i) start[i] = base[i] = data->mean[i] - 1;
  }
  std::optional<Objection> check(const Matrix& x) const override {
    for (size_t i = 0; i < x.n_elem; ++i) {
      if (x[i] != 0 && x[i] != 2) return Objection{i, "0 or 2"};
    }
    return {};
  }
  void mode(const Matrix& b, const Matrix& field, Matrix& out) const override {
    mean(b, field, out);
    for (float& value : out) value = value > 1 ? 2 : 0;
  }
  void temper(const Matrix& b, const Matrix& base, float beta, Matrix& out) const override {
    out = base + beta * (b - base);
  }
  void project(const Matrix&, Matrix& b) const override {
    for (float& value : b) value = std::min(value, 50.0F);
  }
  void shift(const Matrix& delta, Matrix& b) const override { b += delta; }

 private:
  void of_log_odds(int32_t function, const Matrix& b, const Matrix& field, Matrix& out) const {
    for (size_t i = 0; i < out.n_elem; ++i) out[i] = 2 * (b[i % b.n_rows] + field[i]);
    map(function, out);
  }
};

/// Gibbs sampling, on a companion half of the time.
class Sampler : public rbm::Sampler {
 public:
  static constexpr auto name = "v1_sampler";
  static constexpr auto summary = "Gibbs sampling";

  void advance(rbm::Chains& chains, size_t steps, const rbm::Target& target,
               rbm::Step& step) override {
    step.check_cancelled();
    auto companion = chains.replica(0);
    companion.copy(chains);
    companion.sweep(steps, target);
    for (size_t t = 0; t < steps; ++t) {
      chains.sample(RBM_HIDDEN, target);
      chains.sample(RBM_VISIBLE, target);
    }
    chains.swap(companion, chains.uniform() < 0.5);
  }
};

/// PCD, which on its first step compares the services with one another.
class Estimator : public rbm::GradientEstimator {
 public:
  static constexpr auto name = "v1_estimator";
  static constexpr auto summary = "Persistent chains";
  static constexpr uint32_t capabilities = RBM_ESTIMATOR_PERSISTENT;
  static constexpr rbm_option options[] = {
      rbm::integer_option("k", "2", 1, 100, "Steps"), rbm::real_option("x", "0.5", 0, 1, "Real"),
      rbm::boolean_option("flag", "true", "Boolean"), rbm::text_option("t", "a", "a|b", "Text")};

  explicit Estimator(const rbm::Setup& setup) : k_(setup.count("k")) {
    require(setup.text("t").size() == 1 && setup.real("x") <= 1, "the setup");
  }

  void estimate(const rbm::Batch& batch, rbm::Step& step) override {
    if (observed_ == 0) compare_services(batch, step);
    auto chains = step.chains("chains", 20);
    step.advance(chains, k_);
    step.gradient().add(batch);
    step.gradient().subtract(chains);
    step.metric("observed", static_cast<double>(observed_));
  }
  void observe(const rbm::ParametersView&, rbm::Step& step) override {
    require(step.index() == observed_++, "step_index");
  }
  std::string save() const override { return std::to_string(observed_); }
  void load(std::string_view bytes) override { observed_ = std::stoul(std::string(bytes)); }

 private:
  static void compare_services(const rbm::Batch& batch, rbm::Step& step) {
    const auto close = [](double a, double b) { return std::abs(a - b) < 1e-4; };
    step.log(RBM_LOG_INFO, "comparing services");
    const auto count = static_cast<uint64_t>(step.layer(RBM_HIDDEN).state_count);
    double mass = 0;
    for (const double each : step.enumerate(RBM_HIDDEN, 0, count).free_energy(RBM_HIDDEN)) {
      mass += std::exp(-each);
    }
    require(close(std::log(step.sum(mass)), step.log_partition()), "enumeration");

    auto chain = step.chains_from(batch, 2).select({0});
    chain.write(RBM_VISIBLE, arma::fmat(step.layer(RBM_VISIBLE).columns, 1, arma::fill::ones));
    chain.clamp(arma::uchar_mat(step.layer(RBM_VISIBLE).variables, 1, arma::fill::ones));
    chain.sweep(1);
    require(chain.read(RBM_VISIBLE)[0] == 1 && chain.clamped()[0] == 1, "clamping");
    require(close(chain.log_density(RBM_HIDDEN, chain)[0],
                  chain.free_energy(RBM_VISIBLE)[0] - chain.energy()[0]),
            "the energy");

    auto doubled = step.parameters();
    doubled.write("weights", step.model().read("weights"));
    doubled.assign(2, doubled, 1, step.gradient().total());
    require(close(chain.conditional(RBM_HIDDEN, RBM_FIELD, doubled)[0],
                  2 * chain.conditional(RBM_HIDDEN, RBM_FIELD)[0]),
            "the field");
  }

  size_t k_;
  uint64_t observed_ = 0;
};

}  // namespace

extern "C" const rbm_plugin* v1_unit() { return &rbm::plugin_table<Unit>(); }
extern "C" const rbm_plugin* v1_sampler() { return &rbm::plugin_table<Sampler>(); }
extern "C" const rbm_plugin* v1_estimator() { return &rbm::plugin_table<Estimator>(); }
