#include "process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <stdexcept>

namespace testing {

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const std::string& directory, Words words, const std::function<void()>& prepare) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::string out = streams_.write("out", ""), err = streams_.write("err", "");
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("cannot start " + words[0]);
  if (id_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(out.c_str(), O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  if (chdir(directory.c_str()) != 0) _exit(126);
  if (prepare) prepare();
  execvp(arguments[0], arguments.data());
  _exit(127);
}

Process::~Process() {
  if (!status_ && kill(id_, SIGKILL) == 0) waitpid(id_, nullptr, 0);
}

void Process::send(int signal) const {
  if (!status_) kill(id_, signal);
}

bool Process::wait_until(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(3);
  while (!status_) {
    if (condition()) return true;
    if (int status = 0; waitpid(id_, &status, WNOHANG) == id_) {
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("it hangs, after saying: " + read_file(streams_.path("err")));
    } else {
      usleep(1000);
    }
  }
  return false;
}

Outcome Process::wait() {
  wait_until([] { return false; });
  return {status_.value_or(-1), read_file(streams_.path("out")), read_file(streams_.path("err"))};
}

}  // namespace testing
