#pragma once

#include <rbm/rbm.h>

#include <algorithm>
#include <barrier>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace testing {

/// Several machines, played by threads of this process.
class Ranks {
 public:
  /// Calls `body` on `size` threads with each one's collective, and rethrows the first failure.
  static void run(size_t size, const std::function<void(const rbm_collective&)>& body) {
    Ranks ranks(size);
    std::vector<std::exception_ptr> failures(size);
    std::vector<std::thread> threads;
    for (size_t rank = 0; rank < size; ++rank) {
      threads.emplace_back([&, rank] {
        Member member{&ranks, rank};
        try {
          body({sizeof(rbm_collective), &member, rank, size, &Ranks::sum});
        } catch (...) {
          failures[rank] = std::current_exception();
        }
        ranks.barrier_.arrive_and_drop();
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

 private:
  struct Member {
    Ranks* ranks;
    size_t rank;
  };
  struct Offer {
    void* values = nullptr;
    size_t count = 0;
    int32_t type = -1;
  };
  struct Reduce {
    Ranks* ranks;
    void operator()() const noexcept { ranks->reduce(); }
  };

  explicit Ranks(size_t size) : offers_(size), barrier_(static_cast<ptrdiff_t>(size), {this}) {}

  static int sum(void* user_data, void* values, size_t count, int32_t type) {
    const auto& [ranks, rank] = *static_cast<Member*>(user_data);
    ranks->offers_[rank] = {values, count, type};
    ranks->barrier_.arrive_and_wait();
    return ranks->matched_ ? 0 : 1;
  }

  /// A rank that has left, or that sums something else, makes the call fail instead of hang.
  void reduce() {
    const Offer first = offers_[0];
    matched_ = first.values && std::all_of(offers_.begin(), offers_.end(), [&](const Offer& each) {
                 return each.count == first.count && each.type == first.type;
               });
    if (matched_ && first.type == RBM_FLOAT32) add<float>();
    if (matched_ && first.type == RBM_FLOAT64) add<double>();
    if (matched_ && first.type == RBM_UINT8) add<uint8_t>();
    std::fill(offers_.begin(), offers_.end(), Offer{});
  }

  template <class Value>
  void add() {
    for (size_t i = 0; i < offers_[0].count; ++i) {
      Value total = 0;
      for (const Offer& offer : offers_) total += static_cast<Value*>(offer.values)[i];
      for (const Offer& offer : offers_) static_cast<Value*>(offer.values)[i] = total;
    }
  }

  std::vector<Offer> offers_;
  bool matched_ = false;
  std::barrier<Reduce> barrier_;
};

}  // namespace testing
