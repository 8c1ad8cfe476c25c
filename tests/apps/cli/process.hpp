#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace testing {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

struct Outcome {
  int status = 0;  ///< 128 + N after signal N
  std::string out, err;
};

/// A program running in `directory`. It is killed if it outlives this object.
class Process {
 public:
  /// `prepare` runs in the child, just before the program replaces it.
  Process(const std::string& directory, Words words, const std::function<void()>& prepare = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t id() const { return id_; }
  void send(int signal) const;
  /// Returns once `condition` holds, or false if the process ends first. Throws if it hangs.
  bool wait_until(const std::function<bool()>& condition);
  Outcome wait();

 private:
  Scratch streams_;
  pid_t id_;
  std::optional<int> status_;
};

}  // namespace testing
