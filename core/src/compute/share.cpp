#include "compute/share.hpp"

#include <numeric>

namespace rbmkit {

Balance::Balance(size_t parts, size_t items)
    : items_(items), speeds_(parts, 1), bounds_(parts + 1), times_(parts) {
  divide();
}

void Balance::divide() {
  std::partial_sum(speeds_.begin(), speeds_.end(), bounds_.begin() + 1);
  const double total = bounds_.back();
  for (double& bound : bounds_) bound /= total;
}

void Balance::learn() {
  const auto rate_of = [&](size_t part) {
    const auto [first, end] = share(part).of(items_);
    const double seconds = times_[part].seconds;
    return seconds > 0 ? static_cast<double>(end - first) / seconds : 0;
  };
  double total = 0, busy = 0;
  for (size_t part = 0; part < speeds_.size(); ++part) {
    total += rate_of(part);
    busy += rate_of(part) > 0 ? 1 : 0;
  }
  // The limits keep one interrupted job from moving the shares far.
  constexpr double kSlowest = 0.6, kFastest = 1.4, kLearningRate = 1.0 / 6;
  for (size_t part = 0; part < speeds_.size(); ++part) {
    const double rate = rate_of(part);
    const double seen = rate > 0 ? std::clamp(rate * busy / total, kSlowest, kFastest) : 1;
    speeds_[part] += kLearningRate * (seen - speeds_[part]);
  }
  divide();
}

}  // namespace rbmkit
