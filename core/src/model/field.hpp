// Bringing a tile's field up to date by the cheapest product. Private to this folder.
#pragma once

#include "model/workspace.hpp"

namespace rbmkit {

/// Makes room in `lists` and fills it; `listed` is what count_bits gave.
void make_lists(const Bits& bits, const uint64_t* before, size_t listed, Lists& lists);

/// Whether the tiles of `chains` keep their fields into `side` from one call to the next.
bool keeps_field(const Chains& chains, rbm_layer side);

/// Whether a tile's chains are copies that have not moved, and their origin has its hidden field.
bool has_origins_field(const Chains& chains, const Tile& tile, const Parameters& parameters);

using FieldRows = std::array<const float*, Chains::kTile>;
/// For each of a tile's chains, its origin's row in panel p of the hidden field.
FieldRows origin_rows(const Chains& chains, const Tile& tile, size_t p);

/// One tile's field into a layer.
class FieldJob {
 public:
  /// Chooses the method. run() must follow. Given `coarse`, it sums those pairs instead.
  FieldJob(const Team& team, const Chains& chains, const Tile& tile, rbm_layer side,
           const Tempering& tempering, const CoarseWeights* coarse = nullptr);

  /// Computes the field, calling then(p, panel) on each panel while it is in cache, and
  /// also(share) once on each thread.
  template <class Then, class Also>
  const Panels& run(const Then& then, const Also& also) {
    const double panels = field_.values.work();
    team_.share(panels, operations(), [&](Share own, Scratch& scratch) {
      begin(scratch);
      for (auto [p, end] = own.of(panels); p < end; ++p) {
        compute(p, p + 1 < end, scratch);
        then(p, static_cast<const float*>(field_.values.panel(p)));
      }
      also(own);
    });
    finish();
    return field_.values;
  }
  template <class Then>
  const Panels& run(const Then& then) {
    return run(then, [](Share) {});
  }
  const Panels& run() {
    if (method_ != Method::kKeep || from_origin_) return run([](size_t, const float*) {});
    finish();
    return field_.values;
  }

 private:
  enum class Method {
    kKeep,
    kFlips,     ///< from the field of earlier states
    kSiblings,  ///< from the field of the majority among copies of one chain
    kLists,
    kTables,
    kDense
  };

  bool adopt_origin();
  void consider_siblings();
  Bits bits() const;
  Bits majorities() const;
  size_t operations() const;
  void begin(Scratch& scratch) const;
  const float* panel_of_weights(size_t p, Scratch& scratch) const;
  void compute(size_t p, bool more, Scratch& scratch) const;
  void finish();

  const Team& team_;
  const Chains& chains_;
  const Tile& tile_;
  const States& source_;
  const Parameters& parameters_;
  const Panels* weights_;
  const Summands summands_;
  const size_t inner_;  ///< the other layer's columns
  const uint64_t stamp_;
  Field& field_;
  Method method_ = Method::kKeep;
  bool from_origin_ = false;
  size_t listed_ = 0, majorities_listed_ = 0;
};

/// Rows of a field, times beta, as the C-order matrix that unit types take.
void read_field(const Panels& field, size_t first, size_t count, float beta, float* out);

}  // namespace rbmkit
