#pragma once

#include <cstddef>
#include <memory>

namespace rbmkit {

/// Items [next, end): one of `parts` nearly equal stretches of `count`.
struct Stretch {
  Stretch(size_t count, size_t part, size_t parts)
      : next(count * part / parts), end(count * (part + 1) / parts) {}

  size_t next, end;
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

  struct Arena;
  size_t threads_;
  bool manage_blas_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace rbmkit
