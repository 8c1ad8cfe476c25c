#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <span>
#include <thread>

namespace rbmkit {

/// Hands jobs from one thread to a helper that stays awake between them. A training step has
/// several jobs of under 100 microseconds, and a oneTBB task would add 5 to each.
class alignas(64) Mailbox {
 public:
  struct Job {
    void (*call)(const void* body, size_t part);
    const void* body;
    size_t part;
  };

  /// Returns whether a helper must be sent to serve().
  [[nodiscard]] bool post(Job job);
  /// Does the posted job on this thread, unless another has taken it. So no helper has to come.
  void cover();
  /// Waits for the end of the job, and returns what it threw.
  std::exception_ptr collect();
  /// The thread that did the last job.
  std::thread::id worker() const { return worker_; }
  /// Between jobs, tells the helper to go. It must have gone before the next post().
  void dismiss() { state_ = kNoHelper; }

  /// The helper's side, which also covers for those of its `team` that have not come. It returns
  /// once jobs stop coming, and now and then regardless, so that oneTBB can give the thread to
  /// others.
  void serve(std::span<Mailbox> team);

 private:
  enum State { kNoHelper, kEmpty, kPosted, kTaken };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }
  bool take() { return state_ == kPosted && change(kPosted, kTaken); }
  void work();

  std::atomic<State> state_{kNoHelper};
  Job job_{};
  std::exception_ptr thrown_;
  std::thread::id worker_;
};

}  // namespace rbmkit
