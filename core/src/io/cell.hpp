#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/options.hpp"

namespace rbmkit {

/// The shortest text that reads back as `value`, or as its float if `single`.
std::string number_text(double value, bool single);
/// A number as C writes it, or infinity for one that a double cannot hold. Not NaN.
std::optional<double> parse_number(std::string_view text);

/// Whether a spreadsheet would run this text, were any apostrophes before it removed. Writers put
/// one more apostrophe before it, and readers take one away.
bool looks_like_formula(std::string_view text);
inline std::string_view unguarded(std::string_view text) {
  return text.substr(text.starts_with('\'') && looks_like_formula(text) ? 1 : 0);
}

/// Whether a value is one of some numbers that mark gaps, or if `single`, one of them as a float.
bool marks_gap(std::span<const double> markers, double value, bool single);

/// How a text file spells its cells. Cells are given without surrounding blanks.
class Notation {
 public:
  enum class Kind : uint8_t {
    kGap,
    kNumber,
    kDigits,   ///< a whole number that a double would change: 007, or one of 19 digits
    kBoolean,  ///< true, false, yes or no
    kGrouped,  ///< digits and separators that do not make a number here, such as 1,234.5
    kWord,
  };
  struct Cell {
    Kind kind;
    double value;
  };

  /// From the read options "decimal" and "missing".
  explicit Notation(const Options& options);
  void use_decimal_comma() { decimal_ = ','; }

  char decimal() const { return decimal_; }
  /// The numbers, such as -999, that mark a gap however they are spelt.
  const std::vector<double>& gap_numbers() const { return gap_numbers_; }

  bool is_gap(std::string_view text) const {
    return text.empty() || (starts_gap_[static_cast<uint8_t>(text[0])] &&
                            std::find(gaps_.begin(), gaps_.end(), text) != gaps_.end());
  }
  Cell read(std::string_view text) const;

 private:
  std::optional<double> local_number(std::string_view text) const;

  char decimal_ = '.';
  bool thousands_;  // only once the user has said which mark is which
  std::vector<std::string> gaps_;
  std::array<bool, 256> starts_gap_{};
  std::vector<double> gap_numbers_;
};

}  // namespace rbmkit
