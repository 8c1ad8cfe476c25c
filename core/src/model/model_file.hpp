#pragma once

#include <string>
#include <string_view>

#include "model/model.hpp"
#include "support/result.hpp"

namespace rbmkit {

/// Opens a model or a checkpoint (docs/formats.md). Refuses damaged files, newer format versions,
/// non-finite values and models that cannot be normalised.
Model load_model(Context& context, const std::string& path);
/// `name` is the place named in errors.
Model model_from_bytes(Context& context, std::string_view bytes,
                       const std::string& name = "the model");

/// Refuses what loading would refuse. The bytes depend on the model alone.
std::string model_to_bytes(const Model& model);
/// Replaces `path` atomically. On several machines only rank 0 writes.
void save_model(Context& context, const Model& model, const std::string& path);

/// JSON with "visible" and "hidden" (each {"columns", "variables", "blocks": [{"spec",
/// "variables"}]}), "tensors" ([{"name", "shape", "minimum", "maximum", "mean", "deviation"}]),
/// "parameters", "has_base", "schema", "image" ([height, width], if any), "training" (option ->
/// text) and "history" (log entries). Each tensor is also an array under its name.
Result describe_model(const Model& model);

}  // namespace rbmkit
