#include "train/optimizer.hpp"

#include <cmath>

#include "compute/flush_denormals.hpp"
#include "compute/kernels.hpp"
#include "model/state.hpp"
#include "support/error.hpp"

namespace rbmkit {
namespace {

// Kingma & Ba's (2015) constants.
constexpr float kFirstDecay = 0.9F, kSecondDecay = 0.999F, kAdamEpsilon = 1e-8F;
/// How far each batch moves the hidden offsets towards its own mean.
constexpr float kOffsetRate = 0.01F;

size_t padded_columns(const Layer& layer) { return panel_count(layer.columns()) * kPanel; }

}  // namespace

/// Points a template at each piece of the weights in turn, and steps the unit tensors meanwhile.
struct Optimizer::Updater final : Gradient::PieceUser {
  Updater(Optimizer& of, Gradient& by, float rate, const std::function<void()>& other_work)
      : optimizer(of), gradient(by), whole(of.weight_update(rate)), also(other_work) {}

  void use(Slice piece, const float* values) override {
    for (size_t done = 0; done < piece.count; done += kPanel) {
      use_block({piece.panel, piece.first + done, std::min(kPanel, piece.count - done)},
                values + done * kPanel);
    }
  }

  /// Each block has its own corrections, so that their sum does not depend on the pieces.
  void use_block(Slice block, const float* values) const {
    const Panels& shape = optimizer.network_.parameters.weights();
    WeightUpdate update = whole;
    const size_t first_column = block.panel * kPanel;
    const size_t at = (block.panel * shape.rows() + block.first) * kPanel;
    update.rows = block.count;
    update.width = shape.width(block.panel);
    update.gradient = values;
    update.weights += at;
    if (update.first_moment) update.first_moment += at;
    if (update.second_moment) update.second_moment += at;
    if (update.row_offset) {
      update.row_offset += block.first;
      update.row_linear += block.first;
      update.row_correction += block.panel * optimizer.offset_[RBM_VISIBLE].size() + block.first;
      update.column_offset += first_column;
      update.column_linear += first_column;
      update.column_correction +=
          block.first / kPanel * optimizer.offset_[RBM_HIDDEN].size() + first_column;
      std::fill_n(update.column_correction, kPanel, 0.0F);
    }
    kernels().update_weights(update);
  }

  void meanwhile() override {
    for (const rbm_layer side : {RBM_VISIBLE, RBM_HIDDEN}) {
      optimizer.update_units(side, gradient.values(side), whole.rate);
    }
    if (also) also();
  }

  Optimizer& optimizer;
  Gradient& gradient;
  const WeightUpdate whole;
  const std::function<void()>& also;
};

Optimizer::Optimizer(Network& network, const Settings& settings,
                     const std::vector<double>& visible_mean)
    : network_(network), settings_(settings) {
  const size_t moments = settings.adam ? 2 : settings.momentum != 0;
  moments_.reserve(moments);
  while (moments_.size() < moments) moments_.push_back(network.zeros());
  if (!settings.centering) return;
  for (const rbm_layer side : {RBM_VISIBLE, RBM_HIDDEN}) {
    const size_t columns = padded_columns(network.layer(side));
    offset_[side].resize(columns);
    linear_[side].resize(columns);
    correction_[side].resize(columns * panel_count(network.layer(other(side)).columns()));
    ones_.resize(std::max(ones_.size(), columns), 1.0F);
  }
  std::ranges::copy(visible_mean, offset_[RBM_VISIBLE].begin());
}

void Optimizer::update(Gradient& gradient, float rate, const std::function<void()>& meanwhile) {
  ++updates_;
  if (settings_.adam) {
    const auto steps = static_cast<double>(updates_);
    rate *= static_cast<float>(std::sqrt(1 - std::pow(kSecondDecay, steps)) /
                               (1 - std::pow(kFirstDecay, steps)));
  }
  if (settings_.centering) prepare_centering(gradient);
  Updater updater(*this, gradient, rate, meanwhile);
  gradient.for_each_piece(updater);
  if (settings_.centering) finish_centering();
  for (const rbm_layer side : {RBM_VISIBLE, RBM_HIDDEN}) {
    network_.layer(side).project(network_.base[side].data(),
                                 network_.parameters.change_values(side).data());
  }
}

// Centring steps in the parameters of -(v - m)'W(h - n), with offsets m and n, while the model
// keeps the plain ones. There the weights' gradient is G - m g_h' - g_v n', where g_v and g_h are
// the gradients of the layers' linear terms, and a step S in the weights adds -S n and -S'm to
// those terms.
void Optimizer::prepare_centering(Gradient& gradient) {
  const std::vector<float>& mean = gradient.hidden_mean();
  if (!mean.empty()) {
    const float rate = std::max(kOffsetRate, 1 / static_cast<float>(++offset_updates_));
    float* offset = offset_[RBM_HIDDEN].data();
    kernels().combine(1 - rate, offset, rate, mean.data(), mean.size(), offset);
  }
  for (const rbm_layer side : {RBM_VISIBLE, RBM_HIDDEN}) {
    const Layer& layer = network_.layer(side);
    const std::vector<float>& slopes = gradient.values(side);
    if (layer.has(RBM_UNIT_LOGISTIC)) {
      std::ranges::copy(slopes, linear_[side].begin());
      continue;
    }
    // The chain rule, through how far a unit shift moves each parameter.
    const std::vector<float>& values = network_.parameters.values(side);
    shifted_ = values;
    layer.shift(ones_.data(), shifted_.data());
    std::ranges::fill(linear_[side], 0.0F);
    for (const UnitTensor& tensor : layer.tensors()) {
      for (size_t c = 0, at = tensor.first_value; c < tensor.size; ++c, ++at) {
        linear_[side][tensor.first_column + c] += (shifted_[at] - values[at]) * slopes[at];
      }
    }
  }
}

void Optimizer::finish_centering() {
  for (const rbm_layer side : {RBM_VISIBLE, RBM_HIDDEN}) {
    const size_t columns = offset_[side].size();
    float* delta = correction_[side].data();
    for (size_t at = 0; at < correction_[side].size(); at += columns) {
      kernels().combine(at == 0 ? 0 : 1, delta, -1, delta + at, columns, delta);
    }
    network_.layer(side).shift(delta, network_.parameters.change_values(side).data());
  }
}

WeightUpdate Optimizer::weight_update(float rate) {
  WeightUpdate update{};
  update.weights = network_.parameters.change_weights().panel(0);
  update.rate = rate;
  update.l1 = settings_.l1;
  update.l2 = settings_.l2;
  if (!moments_.empty()) update.first_moment = moments_[0].change_weights().panel(0);
  if (settings_.adam) update.second_moment = moments_[1].change_weights().panel(0);
  update.first_decay = settings_.adam ? kFirstDecay : settings_.momentum;
  update.second_decay = kSecondDecay;
  update.epsilon = kAdamEpsilon;
  if (settings_.centering) {
    update.row_offset = offset_[RBM_VISIBLE].data();
    update.row_linear = linear_[RBM_VISIBLE].data();
    update.row_correction = correction_[RBM_VISIBLE].data();
    update.column_offset = offset_[RBM_HIDDEN].data();
    update.column_linear = linear_[RBM_HIDDEN].data();
    update.column_correction = correction_[RBM_HIDDEN].data();
  }
  return update;
}

void Optimizer::update_units(rbm_layer side, const std::vector<float>& gradient, float rate) {
  [[maybe_unused]] const FlushDenormals flush;
  float* values = network_.parameters.change_values(side).data();
  float* first = moments_.empty() ? nullptr : moments_[0].change_values(side).data();
  float* second = settings_.adam ? moments_[1].change_values(side).data() : nullptr;
  for (const UnitTensor& tensor : network_.layer(side).tensors()) {
    if (!(tensor.flags & RBM_TENSOR_TRAINABLE)) continue;
    if (settings_.zero_biases && (tensor.flags & RBM_TENSOR_BIAS)) continue;
    for (size_t i = tensor.first_value; i < tensor.first_value + tensor.size; ++i) {
      float direction = gradient[i];
      if ((tensor.flags & RBM_TENSOR_DECAYED) && values[i] != 0) {
        direction -= settings_.l2 * values[i] + std::copysign(settings_.l1, values[i]);
      }
      if (second) {
        first[i] = kFirstDecay * first[i] + (1 - kFirstDecay) * direction;
        second[i] = kSecondDecay * second[i] + (1 - kSecondDecay) * direction * direction;
        direction = first[i] / std::sqrt(second[i] + kAdamEpsilon * kAdamEpsilon);
      } else if (first) {
        direction = first[i] = settings_.momentum * first[i] + direction;
      }
      values[i] += rate * direction;
    }
  }
}

// The pieces: "counts" (uint64 updates, and batches averaged into the offsets), "moment.N" (as
// parameters_to_bytes) and, with centring, "hidden_offset" (float32 per hidden column).
Stepper::State Optimizer::save() const {
  const std::array<uint64_t, 2> counts{updates_, offset_updates_};
  Stepper::State state{{"counts", to_bytes<uint64_t>(counts)}};
  for (size_t m = 0; m < moments_.size(); ++m) {
    state[fmt::format("moment.{}", m)] = parameters_to_bytes(network_, moments_[m]);
  }
  if (settings_.centering) {
    state["hidden_offset"] =
        to_bytes<float>({offset_[RBM_HIDDEN].data(), network_.hidden().columns()});
  }
  return state;
}

void Optimizer::load(const Stepper::State& state) {
  std::array<uint64_t, 2> counts{};
  from_bytes<uint64_t>(state, "counts", counts);
  updates_ = counts[0];
  offset_updates_ = counts[1];
  for (size_t m = 0; m < moments_.size(); ++m) {
    parameters_from_bytes(network_, state, fmt::format("moment.{}", m), moments_[m]);
  }
  if (settings_.centering) {
    from_bytes<float>(state, "hidden_offset",
                      {offset_[RBM_HIDDEN].data(), network_.hidden().columns()});
  }
}

}  // namespace rbmkit
