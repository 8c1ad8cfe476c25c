#pragma once

#include <rbm/plugin.h>

#include <string>

namespace rbmkit {

/// Loads a shared library, for good, and calls its entry point. Throws with the reason, without the
/// path, if it is not a plugin.
const rbm_plugin& open_plugin_library(const std::string& path);

/// `rbm/` beside the binary that holds this code; empty if that cannot be found.
const std::string& built_in_plugin_directory();

}  // namespace rbmkit
