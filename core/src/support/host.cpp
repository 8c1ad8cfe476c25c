#include "support/host.hpp"

#include <algorithm>
#include <numeric>

#include "support/error.hpp"

namespace rbmkit {

void Collective::sum(void* values, size_t count, int32_t type) const {
  if (size() > 1 && count > 0 && supplied_.sum(supplied_.user_data, values, count, type) != 0) {
    fail("rank {} lost contact with the other ranks.", rank());
  }
}

double Collective::total(double value) const {
  sum(std::span(&value, 1));
  return value;
}

std::vector<std::string> Collective::gather(const std::string& bytes) const {
  // A sum in which every other rank contributes zeros is a gather.
  std::vector<double> starts(size() + 1);
  starts[rank() + 1] = static_cast<double>(bytes.size());
  sum(std::span(starts));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<uint8_t> all(static_cast<size_t>(starts.back()));
  const auto start = [&](size_t of) { return all.data() + static_cast<size_t>(starts[of]); };
  std::copy(bytes.begin(), bytes.end(), start(rank()));
  sum(std::span(all));
  std::vector<std::string> out;
  for (size_t of = 0; of < size(); ++of) out.emplace_back(start(of), start(of + 1));
  return out;
}

void Collective::require_one_rank(const char* job) const {
  if (size() > 1) invalid("{} runs on one machine.\nStart it without mpirun.", job);
}

Dealing::Dealing(const Collective& collective, size_t own_rows)
    : rank_(collective.rank()), counts_(collective.size()) {
  counts_[rank_] = static_cast<double>(own_rows);
  collective.sum(std::span(counts_));
}

uint64_t Dealing::total() const {
  return static_cast<uint64_t>(std::accumulate(counts_.begin(), counts_.end(), 0.0));
}

uint64_t Dealing::id(size_t own_row) const {
  uint64_t before = 0;
  for (size_t peer = 0; peer < counts_.size(); ++peer) {
    before += std::min(static_cast<size_t>(counts_[peer]), peer < rank_ ? own_row + 1 : own_row);
  }
  return before;
}

void Host::log(rbm_log_level level, const std::string& message) const {
  if (callbacks_.log) callbacks_.log(callbacks_.user_data, level, message.c_str());
}

void Host::progress(const char* task, uint64_t done, uint64_t total, const char* entry) {
  if (!callbacks_.progress) return;
  const auto now = std::chrono::steady_clock::now();
  const bool due = now - last_progress_ >= std::chrono::milliseconds(100);
  if (!due && !entry && done != 0 && done != total) return;
  last_progress_ = now;
  const rbm_progress report{sizeof(rbm_progress), task, done, total, entry};
  if (callbacks_.progress(callbacks_.user_data, &report) != 0) cancel();
}

void Host::check_cancelled() {
  if (cancel_requested() && cancelled_.exchange(false)) throw Error(RBM_CANCELLED, "cancelled");
}

}  // namespace rbmkit
