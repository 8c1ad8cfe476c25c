#include <algorithm>
#include <cstddef>
#include <cstring>

#include "plugin/registry.hpp"
#include "support/error.hpp"

namespace rbmkit {
namespace {

constexpr size_t kMostOptions = 1000, kLongestName = 64;
constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";

/// A struct of any release as one of this release: missing slots are zero, unknown ones dropped.
template <class Struct>
Struct widened(const void* given) {
  size_t size = 0;
  std::memcpy(&size, given, sizeof(size));
  Struct out{};
  std::memcpy(&out, given, std::min(size, sizeof(out)) / alignof(Struct) * alignof(Struct));
  return out;
}

void require_name(const char* given, const char* whose) {
  const std::string_view name = given ? given : "";
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_not_of(kNameLetters) != name.npos) {
    invalid("{} name {} is not 1 to {} lower-case letters, digits and _.", whose, quote(name),
            kLongestName);
  }
}

template <class Function>
void require_slot(Function* slot, const char* name) {
  if (!slot) invalid("it lacks the required function {}.", name);
}

template <class Table>
void require_state_pair(const Table& table) {
  if (!table.save != !table.load) invalid("it has only one of save and load.");
}

void read_options_of(Plugin& plugin) {
  const rbm_plugin& entry = plugin.entry;
  if (entry.option_count > kMostOptions) invalid("it has more than {} options.", kMostOptions);
  for (size_t i = 0; i < entry.option_count; ++i) {
    if (!entry.options || !entry.options[i]) invalid("its option {} is NULL.", i + 1);
    auto option = widened<rbm_option>(entry.options[i]);
    require_name(option.name, "the option");
    if (option.type < RBM_OPTION_INTEGER || option.type > RBM_OPTION_TEXT) {
      invalid("its option {} has the unknown type {}.", option.name, option.type);
    }
    for (const rbm_option& earlier : plugin.options) {
      if (std::strcmp(earlier.name, option.name) == 0) {
        invalid("it declares the option {} twice.", option.name);
      }
    }
    if (!option.default_value) option.default_value = "";
    if (!option.help) option.help = "";
    plugin.options.push_back(option);
  }
  const Options defaults("its own default is refused", plugin.options, {});
}

void read_functions_of(Plugin& plugin) {
  const void* functions = plugin.entry.functions;
  if (!functions) invalid("it has no table of functions.");
  if (plugin.entry.kind == RBM_KIND_UNIT) {
    const rbm_unit_type& unit = plugin.unit = widened<rbm_unit_type>(functions);
    require_slot(unit.describe, "describe");
    require_slot(unit.mean, "mean");
    require_slot(unit.sample, "sample");
    require_slot(unit.log_partition, "log_partition");
    require_slot(unit.energy, "energy");
    require_slot(unit.energy_gradient, "energy_gradient");
    require_slot(unit.log_partition_gradient, "log_partition_gradient");
  } else if (plugin.entry.kind == RBM_KIND_SAMPLER) {
    plugin.sampler = widened<rbm_sampler>(functions);
    require_slot(plugin.sampler.advance, "advance");
    require_state_pair(plugin.sampler);
  } else if (plugin.entry.kind == RBM_KIND_ESTIMATOR) {
    plugin.estimator = widened<rbm_estimator>(functions);
    require_slot(plugin.estimator.estimate, "estimate");
    require_state_pair(plugin.estimator);
  } else {
    invalid("it is of the unknown kind {}.", plugin.entry.kind);
  }
}

/// Whether a message starts with a plugin's title, as one passed on from a sampler or unit does.
bool names_a_plugin(std::string_view message) {
  for (const int32_t kind : {RBM_KIND_UNIT, RBM_KIND_SAMPLER, RBM_KIND_ESTIMATOR}) {
    const std::string start = std::string(kind_name(kind)) + ' ';
    if (!message.starts_with(start)) continue;
    const size_t end = message.find_first_not_of(kNameLetters, start.size());
    return end != message.npos && message[end] == ':';
  }
  return false;
}

}  // namespace

const char* kind_name(int32_t kind) {
  return kind == RBM_KIND_UNIT ? "unit" : kind == RBM_KIND_SAMPLER ? "sampler" : "estimator";
}

std::string Plugin::title() const {
  return fmt::format("{} {}", kind_name(entry.kind), entry.name);
}

std::shared_ptr<const Plugin> Plugin::validate(const rbm_plugin& given, const std::string& path) {
  auto plugin = std::make_shared<Plugin>();
  plugin->path = path;
  rbm_plugin& entry = plugin->entry = widened<rbm_plugin>(&given);
  if (entry.abi_version > RBM_ABI_VERSION) {
    invalid(
        "it is too new: it needs version {} of the plugin interface, and this rbmkit has version "
        "{}.\nUpgrade rbmkit, or build the plugin against this one.",
        entry.abi_version, RBM_ABI_VERSION);
  }
  if (entry.abi_version == 0) invalid("its struct_size or abi_version is not set.");
  require_name(entry.name, "the plugin");
  if (!entry.summary) entry.summary = "";
  require_slot(entry.create, "create");
  require_slot(entry.destroy, "destroy");
  read_functions_of(*plugin);
  read_options_of(*plugin);
  return plugin;
}

Instance::Instance(std::shared_ptr<const Plugin> plugin, const NamedTexts& options,
                   const rbm_services& services, size_t variables)
    : plugin_(std::move(plugin)) {
  const Options values(plugin_->title(), plugin_->options, options);
  spec_ = Spec{plugin_->entry.name, values.resolved()}.text();
  std::vector<const char*> texts;
  std::vector<double> numbers;
  for (const rbm_option& option : plugin_->options) {
    texts.push_back(values.text(option.name).c_str());
    numbers.push_back(values.real(option.name));
  }
  const rbm_setup setup{sizeof(rbm_setup), &services,      plugin_->entry.user_data,
                        texts.data(),      numbers.data(), variables};
  check(plugin_->entry.create(&setup, &self_));
}

Instance::~Instance() { plugin_->entry.destroy(self_); }

void Instance::raise(rbm_status status) const {
  std::string message = last_error();
  // Taken, so that a plugin which later fails without a message does not inherit this one.
  set_last_error(status, "");
  if (message.empty()) message = fmt::format("it returned status {} without a message.", status);
  if (status != RBM_CANCELLED && !names_a_plugin(message)) {
    message = plugin_->title() + ": " + message;
  }
  throw Error(status > RBM_OK && status <= RBM_DIVERGED ? status : RBM_FAILED, message);
}

}  // namespace rbmkit
