// The engine's set-up, and moving chains.
#include "model/engine.hpp"

#include "model/field.hpp"
#include "support/error.hpp"

namespace rbmkit {
namespace {

/// One draw of a tile's layer, given the other.
struct HalfStep {
  const Team& team;
  Chains& chains;
  Tile& tile;
  rbm_layer side;
  const Tempering& tempering;
  Key key;

  const Layer& layer() const { return chains.network().layer(side); }
  const uint8_t* clamps(size_t row) const {
    if (side != RBM_VISIBLE || chains.clamped.empty()) return nullptr;
    return chains.clamped.data() + (tile.first + row) * layer().variables();
  }

  void run() const {
    // A clamped grey value cannot be held as a bit.
    const bool packed = layer().has(RBM_UNIT_ZERO_ONE) && (!clamps(0) || tile.states[side].packed);
    FieldJob job(team, chains, tile, side, tempering);
    chains.begin_change(tile, side, packed);
    if (packed && layer().has(RBM_UNIT_LOGISTIC)) {
      job.run([&](size_t p, const float* field) { draw_logistic(p, field); });
      return;
    }
    const Panels& field = job.run();
    team.for_chunks(tile, layer().columns(), [&](size_t first, size_t count, Scratch& scratch) {
      tempering.for_runs(tile, first, first + count, [&](const auto& run, size_t from, size_t n) {
        draw_by_unit(field, run, from, n, scratch);
      });
    });
  }

  void draw_logistic(size_t p, const float* field) const {
    const size_t width = std::min(kPanel, layer().columns() - p * kPanel);
    uint64_t* words = tile.states[side].bits.data() + p * tile.count;
    std::array<uint64_t, Chains::kTile> drawn;
    uint64_t* out = clamps(0) ? drawn.data() : words;
    tempering.for_runs(tile, 0, tile.count, [&](const auto& run, size_t first, size_t count) {
      kernels().sample_logistic(
          {field + first * kPanel, run.values[side] + p * kPanel, run.beta, count, width}, key,
          chains.ids.data() + tile.first + first, static_cast<uint32_t>(p), out + first);
    });
    for (size_t i = 0; out != words && i < tile.count; ++i) {
      const uint8_t* flags = clamps(i) + p * kPanel;
      uint64_t held = 0;
      for (size_t c = 0; c < width; ++c) held |= uint64_t{flags[c] != 0} << c;
      words[i] = (words[i] & held) | (drawn[i] & ~held);
    }
  }

  void draw_by_unit(const Panels& field, const Tempering::Run& run, size_t first, size_t count,
                    Scratch& scratch) const {
    const size_t columns = layer().columns();
    States& states = tile.states[side];
    float* input = scratch.buffer(0, count * columns);
    float* before = clamps(0) ? scratch.buffer(1, count * columns) : nullptr;
    float* out =
        states.packed ? scratch.buffer(2, count * columns) : &states.dense[first * columns];
    read_field(field, first, count, run.beta, input);
    if (before) chains.read(tile, side, first, count, before);
    Draws draws{key, chains.ids.data() + tile.first + first, count};
    layer().sample(run.values[side], input, draws, out);
    if (before) copy_flagged(layer(), clamps(first), before, count, out);
    for (size_t i = 0; states.packed && i < count; ++i) {
      if (!kernels().pack(out + i * columns, columns, &states.bits[first + i], tile.count)) {
        blame_sample(out + i * columns);
      }
    }
  }

  [[noreturn]] void blame_sample(const float* sample) const {
    const auto is_bit = [](float value) { return value == 0 || value == 1; };
    const auto culprit = std::ranges::find_if(layer().blocks(), [&](const Block& block) {
      return !std::ranges::all_of(std::span(sample + block.first_column, block.columns), is_bit);
    });
    fail("{} says that its samples are 0 or 1, but drew another value.",
         culprit->unit->plugin().title());
  }
};

}  // namespace

void Tempering::prepare(Engine& engine, const Chains& chains, const Target& target) {
  const Network& network = engine.network();
  parameters_ = target.parameters ? target.parameters : &network.parameters;
  runs_.clear();
  for (size_t i = 0; i < chains.size(); i = runs_.back().last) {
    const float beta = target.betas ? target.betas[i] : target.beta;
    if (!(beta >= 0 && beta <= 1)) fail("beta must be from 0 to 1, not {}.", beta);
    size_t last = target.betas ? i + 1 : chains.size();
    while (last < chains.size() && target.betas[last] == beta) ++last;
    runs_.push_back({i, last, beta, {}});
  }
  values_.resize(runs_.size() * (network.visible().value_count() + network.hidden().value_count()));
  float* next = values_.data();
  for (Run& run : runs_) {
    for (const rbm_layer side : {RBM_VISIBLE, RBM_HIDDEN}) {
      run.values[side] = parameters_->values(side).data();
      if (run.beta == 1) continue;
      network.layer(side).temper(run.values[side], network.base[side].data(), run.beta, next);
      run.values[side] = next;
      next += network.layer(side).value_count();
    }
  }
}

Engine::Engine(Context& context, const Network& network)
    : context_(context),
      network_(network),
      active_(context.pool),
      workspace_(std::make_unique<Workspace>()) {
  workspace_->scratch.resize(context.pool.threads());
}

Engine::~Engine() = default;

void Engine::check_cancelled() {
  if (cancellable) context_.host.check_cancelled();
}

void Engine::sample(Chains& chains, rbm_layer side, const Target& target) {
  Tempering& tempering = workspace_->tempering;
  tempering.prepare(*this, chains, target);
  tempering.need(*this, side);
  const Key key = chains.next_key();
  for_tiles(*this, *workspace_, chains.tiles.size(), [&](const Team& team, size_t t) {
    HalfStep{team, chains, chains.tiles[t], side, tempering, key}.run();
  });
}

void Engine::sweep(Chains& chains, size_t sweeps, const Target& target) {
  Tempering& tempering = workspace_->tempering;
  tempering.prepare(*this, chains, target);
  tempering.need(*this, RBM_VISIBLE, sweeps == 1 && chains.tiles.size() == 1);
  tempering.need(*this, RBM_HIDDEN);
  const uint64_t first_call = chains.calls;
  chains.calls += 2 * sweeps;
  const auto stopping = [&] { return cancellable && context_.host.cancel_requested(); };
  for_tiles(*this, *workspace_, chains.tiles.size(), [&](const Team& team, size_t t) {
    for (uint64_t call = first_call; call < chains.calls && !stopping();) {
      for (const rbm_layer side : {RBM_HIDDEN, RBM_VISIBLE}) {
        HalfStep{team, chains, chains.tiles[t], side, tempering, chains.key.with(call++)}.run();
      }
    }
  });
  check_cancelled();
}

}  // namespace rbmkit
