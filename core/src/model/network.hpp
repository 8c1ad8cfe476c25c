#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/layer.hpp"
#include "model/parameters.hpp"

namespace rbmkit {

/// The mathematical RBM: two layers, their parameters, and the base model for tempering.
struct Network {
  /// With zero weights, and each unit type's start and base values given no data.
  Network(Layer visible_layer, Layer hidden_layer);

  const Layer& layer(rbm_layer side) const { return layers[static_cast<size_t>(side)]; }
  const Layer& visible() const { return layers[0]; }
  const Layer& hidden() const { return layers[1]; }
  Parameters zeros() const;

  /// "weights" first, then the visible and hidden unit tensors.
  struct Tensor {
    std::string name;
    std::vector<size_t> shape;
    size_t size;
    uint32_t flags;  ///< RBM_TENSOR_*
  };
  const std::vector<Tensor>& tensors() const { return tensors_; }
  /// Copy one tensor of any parameter set of this shape, in the model file's layout.
  void read(const Parameters& from, std::string_view tensor, float* out) const;
  void write(Parameters& to, std::string_view tensor, const float* values) const;

  /// Makes the visible base model the independent fit. Returns the values to start training from.
  std::vector<float> fit_base(const ColumnStatistics& statistics);

  /// Whether exp(-E) has a finite integral: where both layers have unbounded units, the precision
  /// matrix over them must be positive definite.
  bool normalizable() const;

  std::array<Layer, 2> layers;
  Parameters parameters;
  std::array<std::vector<float>, 2> base;  ///< each layer's values in the base model

 private:
  std::vector<Tensor> tensors_;
};

}  // namespace rbmkit
