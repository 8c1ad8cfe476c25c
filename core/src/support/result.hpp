#pragma once

#include <map>
#include <string>
#include <vector>

namespace rbmkit {

/// What a job hands back through rbm_result.
struct Result {
  struct Array {
    size_t rows = 0, columns = 0;
    std::vector<float> values;
  };

  std::string json = "{}";
  std::map<std::string, Array> arrays;
  std::string bytes;
};

}  // namespace rbmkit
