#include "compute/pool.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "compute/blas.hpp"

namespace rbmkit {

struct Pool::Arena {
  explicit Arena(size_t threads) {
    // TBB starts no more workers than there are cores unless it is told to.
    if (threads > static_cast<size_t>(tbb::info::default_concurrency())) {
      allowance.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
    arena.initialize(static_cast<int>(threads));
  }

  void note_thread() {
    thread_local uint64_t last_arena = 0;
    if (last_arena == number) return;
    last_arena = number;
    const std::lock_guard lock(mutex);
    seen.insert(std::this_thread::get_id());
  }

  static inline std::atomic<uint64_t> made{0};
  const uint64_t number = ++made;
  std::optional<tbb::global_control> allowance;
  tbb::task_arena arena;
  std::mutex mutex;
  std::set<std::thread::id> seen;
};

Pool::Pool(size_t threads, bool manage_blas)
    : threads_(threads > 0 ? threads : static_cast<size_t>(tbb::info::default_concurrency())),
      manage_blas_(manage_blas) {}

Pool::~Pool() = default;

size_t Pool::threads_used() const {
  if (!arena_) return 1;
  const std::lock_guard lock(arena_->mutex);
  return std::max<size_t>(arena_->seen.size(), 1);
}

void Pool::dispatch(size_t parts, const void* body, void (*call)(const void*, size_t)) {
  if (!arena_) arena_ = std::make_unique<Arena>(threads_);
  const auto run_part = [&](size_t part) {
    arena_->note_thread();
    call(body, part);
  };
#ifdef RBM_PLAIN_THREADS
  // ThreadSanitizer cannot see how a prebuilt oneTBB hands work over, and would call all of it
  // races.
  std::vector<std::future<void>> others;
  for (size_t part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async, run_part, part));
  run_part(0);
  for (std::future<void>& other : others) other.get();
#else
  arena_->arena.execute(
      [&] { tbb::parallel_for(size_t{0}, parts, run_part, tbb::static_partitioner()); });
#endif
}

void Pool::divide(size_t parts) {
  if (paces_.size() < parts) paces_.resize(parts);
  double total = 0;
  for (size_t part = 0; part < parts; ++part) total += paces_[part].speed;
  double before = 0;
  for (size_t part = 0; part < parts; ++part) {
    const double after = before + paces_[part].speed;
    paces_[part].share = {before / total, part + 1 == parts ? 1 : after / total};
    before = after;
  }
}

void Pool::learn_speeds(size_t parts, double items) {
  const auto rate_of = [&](const Pace& pace) {
    const auto [first, end] = pace.share.of(items);
    const double done = std::min(static_cast<double>(end), items) - static_cast<double>(first);
    return done > 0 && pace.time.count() > 0 ? done / pace.time.count() : 0;
  };
  double total = 0, busy = 0;
  for (size_t part = 0; part < parts; ++part) {
    const double rate = rate_of(paces_[part]);
    total += rate;
    busy += rate > 0 ? 1 : 0;
  }
  // The limits keep one interrupted job from moving the shares far.
  constexpr double kSlowest = 0.6, kFastest = 1.4, kLearningRate = 1.0 / 64;
  for (size_t part = 0; part < parts; ++part) {
    Pace& pace = paces_[part];
    const double rate = rate_of(pace);
    const double seen = rate > 0 ? std::clamp(rate * busy / total, kSlowest, kFastest) : 1;
    pace.speed += kLearningRate * (seen - pace.speed);
  }
}

Pool::Active::Active(Pool& pool) : manage_blas_(pool.manage_blas_) {
  if (manage_blas_) hold_blas_threads();
}

Pool::Active::~Active() {
  if (manage_blas_) release_blas_threads();
}

}  // namespace rbmkit
