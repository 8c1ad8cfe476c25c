#include "model/field.hpp"

#include <bit>

#include "compute/blas.hpp"

namespace rbmkit {
namespace {

/// Updates from flips before a field is computed afresh, which bounds its rounding drift.
constexpr size_t kMostUpdates = 64;
/// Copies of a chain from which their majority can repay its own product.
constexpr size_t kFewestSiblings = 4;
/// Rows of the largest panel that the second-level cache holds beside the one in use.
constexpr size_t kMostFetched = 1024;

static_assert(Chains::kTile <= kMostTableRows);

/// The bits that are on in more than half of `count` words, count <= 128.
uint64_t majority(const uint64_t* words, size_t count) {
  // A counter per bit, one word per binary digit, started so that passing half overflows it.
  const size_t digits = std::bit_width(count);
  const size_t start = (size_t{1} << digits) - (count / 2 + 1);
  std::array<uint64_t, 8> counter{};
  for (size_t d = 0; d < digits; ++d) counter[d] = (start >> d) & 1 ? ~uint64_t{0} : 0;
  uint64_t overflowed = 0;
  for (size_t i = 0; i < count; ++i) {
    uint64_t carry = words[i];
    for (size_t d = 0; d < digits; ++d) carry &= ~(counter[d] ^= carry);
    overflowed |= carry;
  }
  return overflowed;
}

}  // namespace

bool lists_are_cheaper(size_t listed, size_t rows, size_t columns) {
  // Measured: a listed row costs as much as 5 table rows, and building tables as much as 16 rows.
  return listed * 5 < (rows + 16) * columns;
}

void make_lists(const Bits& bits, const uint64_t* before, size_t listed, Lists& lists) {
  if (lists.offsets.size() < listed + kPanel) lists.offsets.resize(2 * listed + kPanel);
  if (lists.bounds.size() <= 2 * bits.rows) lists.bounds.resize(2 * bits.rows + 1);
  kernels().list_bits(bits, before, lists);
}

bool keeps_field(const Chains& chains, rbm_layer side) {
  // The hidden field is used twice in a training step, so more of it is kept.
  const size_t most_values = side == RBM_HIDDEN ? 1 << 20 : 1 << 18;
  return chains.tiles.size() == 1 ||
         chains.size() * panel_count(chains.columns(side)) * kPanel <= most_values;
}

FieldJob::FieldJob(const Team& team, const Chains& chains, const Tile& tile, rbm_layer side,
                   const Tempering& tempering)
    : team_(team),
      chains_(chains),
      tile_(tile),
      source_(tile.states[other(side)]),
      parameters_(tempering.parameters()),
      weights_(tempering.weights(side)),
      inner_(chains.columns(other(side))),
      stamp_(tempering.parameters().stamp()),
      field_(keeps_field(chains, side) ? tile.fields[side] : team.leader().fields[side]) {
  bool known = field_.weights_stamp == stamp_;
  if (known && field_.revision == source_.revision) return;
  field_.values.reshape(tile.count, chains.columns(side));
  field_.weights_stamp = 0;
  if (!known && side == RBM_HIDDEN) known = from_origin_ = adopt_origin();
  if (!source_.packed) {
    if (!from_origin_) method_ = Method::kDense;
    return;
  }
  listed_ = kernels().count_bits(bits(), nullptr);
  method_ = Method::kLists;
  if (known && !field_.bits.empty() && field_.updates < kMostUpdates) {
    const size_t flips = kernels().count_bits(bits(), field_.bits.data());
    if (flips < listed_) {
      listed_ = flips;
      method_ = flips == 0 ? Method::kKeep : Method::kFlips;
    }
  }
  if (chains.origin && chains.copies >= kFewestSiblings && listed_ > 0) consider_siblings();
  if (!lists_are_cheaper(listed_ + majorities_listed_, tile.count, inner_)) {
    method_ = Method::kTables;
  }
  if (method_ != Method::kKeep && method_ != Method::kFlips) from_origin_ = false;
}

/// Copies of one chain were drawn from nearly the same distribution, so they differ little from
/// their majority.
void FieldJob::consider_siblings() {
  Scratch& shared = team_.leader();
  const size_t families = family(tile_.count - 1) + 1;
  shared.majorities.resize(panel_count(inner_) * families);
  shared.repeated_majorities.resize(source_.bits.size());
  for (size_t f = 0, first = 0; f < families; ++f) {
    const size_t count = siblings_from(first);
    for (size_t p = 0, at = first; at < source_.bits.size(); ++p, at += tile_.count) {
      const uint64_t common = majority(&source_.bits[at], count);
      shared.majorities[p * families + f] = common;
      std::fill_n(&shared.repeated_majorities[at], count, common);
    }
    first += count;
  }
  const size_t common = kernels().count_bits(majorities(), nullptr);
  const size_t differing = kernels().count_bits(bits(), shared.repeated_majorities.data());
  if (common + differing >= listed_) return;
  method_ = Method::kSiblings;
  majorities_listed_ = common;
  listed_ = differing;
}

size_t FieldJob::family(size_t row) const {
  return (tile_.first + row) / chains_.copies - tile_.first / chains_.copies;
}

/// The rows of the tile from `row` to the end of its family.
size_t FieldJob::siblings_from(size_t row) const {
  return std::min(tile_.count - row, chains_.copies - (tile_.first + row) % chains_.copies);
}

Bits FieldJob::majorities() const {
  const size_t families = family(tile_.count - 1) + 1;
  return {team_.leader().majorities.data(), families, families, inner_};
}

/// Whether the origin's hidden field can serve as a start. If so, takes over its bits.
bool FieldJob::adopt_origin() {
  const Chains* origin = chains_.origin;
  if (!origin || !keeps_field(*origin, RBM_HIDDEN)) return false;
  if (!source_.packed && (source_.revision != tile_.copied_revision ||
                          origin->visible_revision() != chains_.origin_revision)) {
    return false;
  }
  field_.bits.resize(source_.packed ? source_.bits.size() : 0);
  field_.updates = 0;
  for (size_t i = 0; i < tile_.count; ++i) {
    const size_t row = (tile_.first + i) / chains_.copies;
    const Tile& from = origin->tile_of(row);
    const Field& known = from.fields[RBM_HIDDEN];
    if (known.weights_stamp != stamp_ || known.revision != from.states[RBM_VISIBLE].revision ||
        (source_.packed && known.bits.empty())) {
      return false;
    }
    field_.updates = std::max(field_.updates, known.updates);
    for (size_t to = i, at = row - from.first; to < field_.bits.size(); to += tile_.count) {
      field_.bits[to] = known.bits[at];
      at += from.count;
    }
  }
  return true;
}

Bits FieldJob::bits() const { return {source_.bits.data(), tile_.count, tile_.count, inner_}; }

size_t FieldJob::operations() const {
  constexpr size_t kPerUnit = 64;  // the draw or mean that follows
  const size_t rows = method_ == Method::kKeep ? 0 : inner_;
  return tile_.count * field_.values.columns() * (rows + kPerUnit);
}

void FieldJob::begin(Scratch& scratch) const {
  // Each thread lists the bits for itself, which is quicker than waiting for one to do it.
  if (method_ == Method::kLists) make_lists(bits(), nullptr, listed_, scratch.lists);
  if (method_ == Method::kFlips) make_lists(bits(), field_.bits.data(), listed_, scratch.lists);
  if (method_ == Method::kSiblings) {
    make_lists(majorities(), nullptr, majorities_listed_, scratch.majority_lists);
    make_lists(bits(), team_.leader().repeated_majorities.data(), listed_, scratch.lists);
  }
}

const float* FieldJob::panel_of_weights(size_t p, Scratch& scratch) const {
  if (weights_) return weights_->panel(p);
  float* panel = scratch.buffer(2, inner_ * kPanel);
  parameters_.transpose_panel(p, panel);
  return panel;
}

void FieldJob::compute(size_t p, bool more, Scratch& scratch) const {
  float* out = field_.values.panel(p);
  const float* panel = panel_of_weights(p, scratch);
  const size_t width = field_.values.width(p);
  if (method_ == Method::kDense) {
    multiply_dense({source_.dense.data(), inner_, false}, tile_.count, inner_, panel, width, false,
                   out);
    return;
  }
  if (method_ == Method::kTables) {
    kernels().sum_tables(bits(), panel, width, false, out);
    return;
  }
  ListSum sum{&scratch.lists, tile_.count, panel, width, out, method_ != Method::kLists};
  std::array<const float*, Chains::kTile> starts;
  // Starts each row from start_of(the first row of its family).
  const auto start_families = [&](const auto& start_of) {
    for (size_t i = 0, count = 0; i < tile_.count; i += count) {
      count = siblings_from(i);
      std::fill_n(&starts[i], count, start_of(i));
    }
    sum.starts = starts.data();
  };
  if (from_origin_) {
    start_families([&](size_t i) {
      const size_t row = (tile_.first + i) / chains_.copies;
      const Tile& from = chains_.origin->tile_of(row);
      return from.fields[RBM_HIDDEN].values.panel(p) + (row - from.first) * kPanel;
    });
  } else if (method_ == Method::kSiblings) {
    const size_t families = majorities().rows;
    float* common = scratch.buffer(3, families * kPanel);
    kernels().sum_lists({&scratch.majority_lists, families, panel, width, common});
    start_families([&](size_t i) { return common + family(i) * kPanel; });
  }
  if (method_ == Method::kKeep) {
    for (size_t i = 0; sum.starts && i < tile_.count; ++i)
      std::copy_n(starts[i], kPanel, out + i * kPanel);
    return;
  }
  // Fetching the whole next panel pays only if most of its rows will be used.
  if (more && weights_ && listed_ > 2 * inner_ && inner_ <= kMostFetched) sum.ahead = inner_;
  kernels().sum_lists(sum);
}

void FieldJob::finish() {
  if (field_.weights_stamp == stamp_) return;
  field_.weights_stamp = stamp_;
  field_.revision = source_.revision;
  if (method_ != Method::kKeep) field_.updates = method_ == Method::kFlips ? field_.updates + 1 : 0;
  if (source_.packed) {
    field_.bits = source_.bits;
  } else {
    field_.bits.clear();
  }
}

void read_field(const Panels& field, size_t first, size_t count, float beta, float* out) {
  field.read(first, count, out);
  if (beta != 1) kernels().combine(beta, out, 0, out, count * field.columns(), out);
}

}  // namespace rbmkit
