#include "compute/pool.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <thread>

using namespace rbmkit;

TEST_CASE("shares cover every item once, however the threads' speeds differ") {
  Pool pool(5);
  for (int round = 0; round < 300; ++round) {
    const size_t parts = 1 + round % 5;
    const double items = round % 23 + (round % 2 == 0 ? 1 : 0.4);
    std::vector<std::atomic<int>> visits(static_cast<size_t>(std::ceil(items)));
    pool.share(parts, items, [&](size_t part, Share own) {
      for (auto [item, end] = own.of(items); item < end; ++item) {
        ++visits.at(item);
        if (part == 1) std::this_thread::sleep_for(std::chrono::microseconds(20));
      }
    });
    REQUIRE(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
  }
}
