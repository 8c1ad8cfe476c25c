#include <doctest/doctest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "plugin/library.hpp"
#include "plugin/registry.hpp"
#include "support/files.hpp"

namespace {

using rbmkit::Registry;
using testing::contains;

std::string built_in(const std::string& name) {
  return testing::read_file(testing::built("lib/rbm/" + name + ".so"));
}

std::string problem_with(const Registry& registry, const std::string& file) {
  for (const Registry::Problem& problem : registry.problems()) {
    if (problem.path.ends_with(file)) return problem.message;
  }
  return {};
}

struct PluginPathVariable {
  explicit PluginPathVariable(const std::string& value) {
    setenv("RBM_PLUGIN_PATH", value.c_str(), 1);
  }
  ~PluginPathVariable() { unsetenv("RBM_PLUGIN_PATH"); }
};

}  // namespace

TEST_CASE("every built-in plugin loads under its file's name") {
  const Registry registry = Registry::discover({testing::built("lib/rbm")});
  CHECK(registry.problems().empty());
  CHECK(registry.plugins().size() >= 12);
  for (const auto& plugin : registry.plugins()) {
    CHECK(plugin->path.ends_with(std::string("/") + plugin->entry.name + ".so"));
  }
}

TEST_CASE("a plugin whose file is removed is gone, and the error lists the rest") {
  const testing::Scratch directory;
  for (const std::string name : {"cd", "acd", "pcd", "gibbs"}) {
    directory.write(name + ".so", built_in(name));
  }
  CHECK(Registry::discover({directory.root()}).find(RBM_KIND_ESTIMATOR, "acd"));

  REQUIRE(unlink(directory.path("acd.so").c_str()) == 0);
  const Registry registry = Registry::discover({directory.root()});
  CHECK(registry.plugins().size() == 3);
  CHECK(registry.problems().empty());
  const std::string error = testing::error_of([&] { registry.find(RBM_KIND_ESTIMATOR, "acd"); });
  CHECK(contains(error, "no estimator plugin named \"acd\""));
  CHECK(contains(error, "Choose from cd, pcd;"));
}

TEST_CASE("files that are not usable plugins are reported and stop nothing else") {
  const testing::Scratch directory;
  directory.write("cd.so", built_in("cd"));
  directory.write("junk.so", "This is a text file of some length, and certainly not a library.");
  directory.write("empty.so", "");
  directory.write("notes.txt", "passed over");
  std::string foreign = built_in("cd");
  foreign[18] = 2;  // e_machine: SPARC
  directory.write("foreign.so", foreign);
  REQUIRE(mkfifo(directory.path("pipe.so").c_str(), 0600) == 0);
  REQUIRE(symlink("nowhere", directory.path("dangling.so").c_str()) == 0);

  const Registry registry = Registry::discover({directory.root(), testing::built("tests/refused")});
  CHECK(registry.plugins().size() == 1);
  CHECK(registry.problems().size() == 9);
  CHECK(contains(problem_with(registry, "junk.so"), "not a shared library"));
  CHECK(contains(problem_with(registry, "empty.so"), "not a shared library"));
  CHECK(contains(problem_with(registry, "foreign.so"), "another kind of machine"));
  CHECK(contains(problem_with(registry, "pipe.so"), "not a regular file"));
  CHECK(contains(problem_with(registry, "dangling.so"), "does not exist"));
  CHECK(contains(problem_with(registry, "too_new.so"), "too new"));
  CHECK(contains(problem_with(registry, "no_entry.so"), "does not export rbm_plugin_entry"));
  CHECK(contains(problem_with(registry, "null_entry.so"), "returned NULL"));
  CHECK(problem_with(registry, "unresolved.so").starts_with("it cannot be loaded: /"));
  CHECK(contains(problem_with(registry, "unresolved.so"), "undefined symbol: defined_nowhere."));

  const auto missing = [&] { registry.find(RBM_KIND_ESTIMATOR, "too_new"); };
  CHECK(contains(testing::error_of(missing), "too_new.so is not in use: it is too new"));
}

TEST_CASE("a library cut short anywhere is refused, or has lost nothing that is loaded") {
  const testing::Scratch directory;
  const std::string whole = built_in("gibbs");
  size_t refused = 0;
  for (size_t size = 4; size < whole.size(); size += 1 + size / 8) {
    Registry registry;
    registry.load(directory.write(std::to_string(size) + ".so", whole.substr(0, size)));
    if (registry.plugins().empty()) {
      CHECK(contains(registry.problems().at(0).message, "truncated"));
      ++refused;
    }
  }
  CHECK(refused > 40);
}

TEST_CASE("explicit paths shadow RBM_PLUGIN_PATH, and a file reached twice shadows nothing") {
  const testing::Scratch first, second;
  const std::string winner = first.write("mine.so", built_in("cd"));
  const std::string loser = second.write("cd.so", built_in("cd"));
  second.write("pcd.so", built_in("pcd"));
  const PluginPathVariable variable(second.root() + ":" + first.root());

  const Registry registry = Registry::discover({winner});
  CHECK(registry.find(RBM_KIND_ESTIMATOR, "cd")->path.ends_with("/mine.so"));
  CHECK(registry.find(RBM_KIND_ESTIMATOR, "pcd"));
  REQUIRE(registry.problems().size() == 1);
  CHECK(contains(problem_with(registry, loser), "shadowed by"));
  CHECK(contains(problem_with(registry, loser), "mine.so"));
}

TEST_CASE("the working directory is never searched") {
  const testing::Scratch directory;
  directory.write("cd.so", built_in("cd"));
  REQUIRE(symlink(".", directory.path("rbm").c_str()) == 0);
  const PluginPathVariable variable("::");
  REQUIRE(chdir(directory.root().c_str()) == 0);
  const size_t found = Registry::discover({}).plugins().size();
  const size_t found_when_named = Registry::discover({"cd.so"}).plugins().size();
  REQUIRE(chdir(testing::built("tests").c_str()) == 0);
  CHECK(found == 0);
  CHECK(found_when_named == 1);
}

TEST_CASE("built-in plugins are sought beside the binary that holds the registry") {
  CHECK(rbmkit::built_in_plugin_directory().ends_with("/tests/rbm"));
}

TEST_CASE("a missing path is an error when explicit, and a problem in the environment") {
  const testing::Scratch directory;
  const std::string absent = directory.path("absent");
  CHECK(contains(testing::error_of([&] { Registry::discover({absent}); }), "does not exist"));
  const PluginPathVariable variable(absent);
  CHECK(contains(problem_with(Registry::discover({}), absent), "does not exist"));
}
