#include "compute/mailbox.hpp"

#include <chrono>
#include <thread>
#include <utility>

namespace rbmkit {
namespace {

using namespace std::chrono_literals;

/// Whether `ready` came true within half a millisecond. After the first tenth of that, any other
/// thread that wants the core gets it.
template <class Ready>
bool spin_until(const Ready& ready) {
  const auto start = std::chrono::steady_clock::now();
  while (!ready()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 500us) return false;
    if (waited > 50us) std::this_thread::yield();
  }
  return true;
}

}  // namespace

bool Mailbox::post(Job job) {
  job_ = job;
  return state_.exchange(kPosted) == kNoHelper;
}

void Mailbox::work() {
  worker_ = std::this_thread::get_id();
  try {
    job_.call(job_.body, job_.part);
  } catch (...) {
    thrown_ = std::current_exception();
  }
}

void Mailbox::cover() {
  if (!take()) return;
  work();
  state_ = kEmpty;
}

std::exception_ptr Mailbox::collect() {
  const auto done = [&] { return state_ != kTaken; };
  if (!spin_until(done)) {
    while (!done()) std::this_thread::sleep_for(50us);
  }
  return thrown_ ? std::exchange(thrown_, nullptr) : nullptr;
}

void Mailbox::serve(std::span<Mailbox> team) {
  constexpr size_t kMostJobs = 256;
  const auto called = [&] {
    const State state = state_;
    return state == kPosted || state == kNoHelper;
  };
  for (size_t jobs = 0; state_ != kNoHelper;) {
    if (jobs >= kMostJobs && change(kEmpty, kNoHelper)) return;
    if (!spin_until(called) && change(kEmpty, kNoHelper)) return;
    if (!take()) continue;
    work();
    for (Mailbox& other : team) other.cover();  // while the next job cannot yet be posted
    state_ = kEmpty;
    ++jobs;
  }
}

}  // namespace rbmkit
