#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace rbmkit {

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the first run of text between blanks, and returns it; empty if there is none.
std::string_view take_word(std::string_view& text);
/// Removes the first line with its LF, CRLF or CR, and returns it without.
std::string_view take_line(std::string_view& text);

/// Of ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);
bool is_utf8(std::string_view text);
/// With control characters escaped, so that a terminal shows it as text.
std::string printable(std::string_view text);
/// Text that is not UTF-8 is taken as Windows-1252, which includes Latin-1's letters.
std::string as_utf8(std::string_view text);
/// Equal for texts that differ only in letter case, spaces, full stops, character width or the
/// way that accents are stored.
std::string look_of(std::string_view utf8);

/// Converts to UTF-8.
class Decoder {
 public:
  explicit Decoder(const std::string& encoding);
  ~Decoder() { iconv_close(converter_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// Takes whole characters from `text` while they are valid and fit. Returns the bytes written.
  size_t convert(std::string_view& text, char* out, size_t room);

 private:
  iconv_t converter_;
};

}  // namespace rbmkit
