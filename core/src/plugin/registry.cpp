#include "plugin/registry.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "plugin/library.hpp"
#include "support/error.hpp"

namespace rbmkit {
namespace {

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// Sorted, so that which file shadows which does not depend on the file system.
std::vector<std::string> plugin_files(const std::string& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  std::vector<std::string> files;
  for (const auto& file : std::filesystem::directory_iterator(path)) {
    if (file.path().extension() == ".so") files.push_back(file.path().string());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string shadowed_by(const Plugin& winner) {
  return fmt::format("its {} is shadowed by {}.", winner.title(),
                     winner.path.empty() ? "one that the host registered" : winner.path);
}

}  // namespace

Registry Registry::discover(const std::vector<std::string>& paths) {
  Registry registry;
  for (const std::string& path : paths) {
    if (!path_exists(path)) {
      invalid("the plugin path {} does not exist.\nName a plugin file or a directory of them.",
              quote(path));
    }
    registry.load(path);
  }
  const char* listed = std::getenv("RBM_PLUGIN_PATH");
  for (const std::string& path : split(listed ? listed : "", ':')) {
    // An empty entry does not mean the working directory, as it would in PATH.
    if (!path.empty()) registry.load(path);
  }
  const std::string built_in = built_in_plugin_directory();
  if (path_exists(built_in)) registry.load(built_in);
  return registry;
}

std::shared_ptr<const Plugin> Registry::open(const std::string& file) {
  if (!path_exists(file)) invalid("it does not exist.");
  const std::string path = std::filesystem::canonical(file).string();
  return Plugin::validate(open_plugin_library(path), path);
}

void Registry::load(const std::string& path) {
  std::vector<std::string> files;
  if (guard([&] { files = plugin_files(path); }) != RBM_OK) report(path, last_error());
  for (const std::string& file : files) {
    std::shared_ptr<const Plugin> plugin;
    if (guard([&] { plugin = open(file); }) != RBM_OK) {
      report(file, last_error());
    } else if (const auto earlier = lookup(plugin->entry.kind, plugin->entry.name); !earlier) {
      plugins_.push_back(plugin);
    } else if (earlier->path != plugin->path) {
      report(file, shadowed_by(*earlier));
    }
  }
  set_last_error(RBM_OK, "");
}

void Registry::add(const rbm_plugin& entry) {
  std::shared_ptr<const Plugin> plugin;
  if (guard([&] { plugin = Plugin::validate(entry, ""); }) != RBM_OK) {
    invalid("the plugin cannot be registered: {}", last_error());
  }
  add(plugin);
}

void Registry::add(const std::shared_ptr<const Plugin>& plugin) {
  if (const auto earlier = lookup(plugin->entry.kind, plugin->entry.name)) {
    if (!earlier->path.empty()) report(earlier->path, shadowed_by(*plugin));
    std::erase(plugins_, earlier);
  }
  plugins_.insert(plugins_.begin(), plugin);
}

std::shared_ptr<const Plugin> Registry::find(int32_t kind, const std::string& name) const {
  if (auto plugin = lookup(kind, name)) return plugin;
  std::vector<std::string> names;
  for (const auto& plugin : plugins_) {
    if (plugin->entry.kind == kind) names.emplace_back(plugin->entry.name);
  }
  std::sort(names.begin(), names.end());
  std::string advice = names.empty() ? "None was found" : "Choose from " + join(names);
  advice += "; --plugin-path adds others.";
  for (const Problem& problem : problems_) {
    if (std::filesystem::path(problem.path).stem() == name) {
      advice += fmt::format("\n{} is not in use: {}", problem.path, problem.message);
    }
  }
  invalid("there is no {} plugin named {}.\n{}", kind_name(kind), quote(name), advice);
}

std::shared_ptr<const Plugin> Registry::lookup(int32_t kind, const std::string& name) const {
  for (const auto& plugin : plugins_) {
    if (plugin->entry.kind == kind && plugin->entry.name == name) return plugin;
  }
  return nullptr;
}

void Registry::report(const std::string& path, const std::string& message) {
  const auto same = [&](const Problem& problem) { return problem.path == path; };
  if (std::none_of(problems_.begin(), problems_.end(), same)) problems_.push_back({path, message});
}

}  // namespace rbmkit
