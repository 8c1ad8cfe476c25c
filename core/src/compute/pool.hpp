#pragma once

#include <chrono>
#include <cmath>
#include <cstddef>
#include <memory>
#include <vector>

namespace rbmkit {

/// One thread's part of a job.
class Share {
 public:
  struct Items {
    size_t next, end;
  };

  Share(double from, double to) : from_(from), to_(to) {}
  /// Its part of `count` items, where a fraction stands for a last item that is that much smaller.
  Items of(double count) const { return {bound(from_, count), bound(to_, count)}; }
  Items of(size_t count) const { return of(static_cast<double>(count)); }

 private:
  static size_t bound(double at, double count) {
    return static_cast<size_t>(at == 1 ? std::ceil(count) : std::round(at * count));
  }

  double from_, to_;
};

/// A context's threads. Callers cut work into items that do not depend on the thread count, so that
/// results do not either.
class Pool {
 public:
  /// 0 threads means one per available core. With `manage_blas`, OpenBLAS is held at one thread
  /// while an Active guard lives.
  explicit Pool(size_t threads = 0, bool manage_blas = true);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  size_t threads() const { return threads_; }
  /// How many different threads have run work so far.
  size_t threads_used() const;

  /// Calls body(part) for each part in [0, parts), parts <= threads(), side by side. A part tends
  /// to stay on one core from call to call. The first exception is rethrown.
  template <class Body>
  void run(size_t parts, const Body& body) {
    if (parts <= 1) {
      if (parts == 1) body(size_t{0});
      return;
    }
    dispatch(parts, &body,
             [](const void* erased, size_t part) { (*static_cast<const Body*>(erased))(part); });
  }

  /// As run(), calling body(part, its Share of `items` like items). Threads that have lately been
  /// quicker get more, since cores differ: by design, or by what else runs on them. Shares change
  /// slowly, so that a thread finds its items in its cache.
  template <class Body>
  void share(size_t parts, double items, const Body& body) {
    if (parts <= 1) {
      body(size_t{0}, Share(0, 1));
      return;
    }
    divide(parts);
    run(parts, [&](size_t part) {
      const auto start = std::chrono::steady_clock::now();
      body(part, paces_[part].share);
      paces_[part].time = std::chrono::steady_clock::now() - start;
    });
    learn_speeds(parts, items);
  }

  /// Held during any work that may call OpenBLAS. Guards nest, also across pools.
  class Active {
   public:
    explicit Active(Pool& pool);
    ~Active();
    Active(const Active&) = delete;
    Active& operator=(const Active&) = delete;

   private:
    bool manage_blas_;
  };

 private:
  void dispatch(size_t parts, const void* body, void (*call)(const void*, size_t));

  void divide(size_t parts);
  void learn_speeds(size_t parts, double items);

  struct alignas(64) Pace {
    double speed = 1;  ///< beside the others'
    Share share{0, 1};
    std::chrono::duration<double> time{};
  };
  struct Arena;
  size_t threads_;
  bool manage_blas_;
  std::unique_ptr<Arena> arena_;
  std::vector<Pace> paces_;
};

}  // namespace rbmkit
