#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <rbm/rbm.hpp>

#include "process.hpp"

namespace testing {

using Json = nlohmann::json;

/// Words without spaces in them, from one string.
Words words_of(const std::string& line);
/// The command under test, followed by words_of(line).
Words rbm_words(const std::string& line);
size_t occurrences(const std::string& text, const std::string& part);
/// A safetensors file of a 12 x 1 model whose parameters are all zero.
std::string zero_model(const Json& metadata);

/// A directory in which to run the command. It starts with data.csv: kRows rows of 12 bits, each a
/// noisy copy of one of three patterns.
class Workspace : public Scratch {
 public:
  static constexpr size_t kRows = 130;

  Workspace();

  Outcome rbm(const std::string& line, const std::function<void()>& prepare = {}) const;
  /// Requires success, and returns what it printed.
  std::string succeeds(const std::string& line) const;
  Json json(const std::string& line) const { return Json::parse(succeeds(line + " --json")); }
  /// Checks for status 2, nothing on standard output, and `part` in the message.
  void refuses(const std::string& line, const std::string& part) const;
  /// Leaves a small model in m.
  void train_quickly() const { succeeds("train data.csv -o m --hidden 6 --epochs 5"); }

  bool has(const std::string& name) const;
  std::string read(const std::string& name) const { return read_file(path(name)); }
  Words listing() const;
  /// The update that a checkpoint has reached, or 0 if there is none.
  uint64_t checkpointed(const std::string& name = "m.checkpoint") const;
  /// The names that `rbm plugins` lists for a kind.
  Words plugins(const std::string& kind) const;
  /// Every parameter of a model.
  std::vector<float> parameters(const std::string& name);

  rbm::Context context{{{"threads", "1"}}};
};

}  // namespace testing
