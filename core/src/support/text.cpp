#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "support/error.hpp"

namespace rbmkit {
namespace {

constexpr char32_t kNotACharacter = 0xFFFFFFFF;

/// Removes one UTF-8 character, or one byte if there is none.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC0 || lead > 0xF4) return kNotACharacter;
  const size_t more = 1 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (text.size() < more) return kNotACharacter;
  char32_t code = lead & (0x3F >> more);
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) return kNotACharacter;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 3> kLeast{0x80, 0x800, 0x10000};
  if (code < kLeast[more - 1] || code > 0x10FFFF || code >> 11 == 0x1B) return kNotACharacter;
  text.remove_prefix(more);
  return code;
}

}  // namespace

std::string_view take_word(std::string_view& text) {
  const auto* first = std::find_if(text.begin(), text.end(), [](char c) { return !is_blank(c); });
  const auto* last = std::find_if(first, text.end(), [](char c) { return is_blank(c); });
  text = {last, text.end()};
  return {first, last};
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(
      text.begin(), std::find_if(text.begin(), text.end(), [](char c) { return is_line_end(c); }));
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return line;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter |= 0x20;
  }
  return out;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (take_character(text) == kNotACharacter) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const char* first = text.data();
    const char32_t code = take_character(text);
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0) || code == kNotACharacter;
    for (const char byte : std::string_view(first, text.data())) {
      out += control ? fmt::format("\\x{:02x}", static_cast<uint8_t>(byte)) : std::string(1, byte);
    }
  }
  return out;
}

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string out(3 * text.size(), '\0');
  size_t size = 0;
  Decoder decoder("WINDOWS-1252");
  while (!text.empty()) {
    size += decoder.convert(text, out.data() + size, out.size() - size);
    if (text.empty()) break;
    // Five bytes have no letter there, and keep their Latin-1 code.
    out[size++] = '\xC2';
    out[size++] = text.front();
    text.remove_prefix(1);
  }
  out.resize(size);
  return out;
}

std::string look_of(std::string_view utf8) {
  constexpr char kAccented = '\1';
  std::string look;
  while (!utf8.empty()) {
    const char* first = utf8.data();
    char32_t code = take_character(utf8);
    if (code >= 0xFF01 && code <= 0xFF5E) code -= 0xFEE0;  // full-width ASCII
    if (code == ' ' || code == '.' || code == 0xA0 || code == 0x200B) continue;
    if (code < 0x80) {
      look += static_cast<char>(code);
    } else if (code >= 0xC0 && code < 0x250) {  // Latin letters with accents
      look += kAccented;
    } else if (code >= 0x300 && code < 0x370 && !look.empty()) {  // combining accents
      look.back() = kAccented;
    } else {
      look.append(first, utf8.data());
    }
  }
  return lower_case(look);
}

Decoder::Decoder(const std::string& encoding) : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<intptr_t>(converter_) == -1) {
    invalid("there is no text encoding {}.\n`iconv --list` names them.", quote(encoding));
  }
}

size_t Decoder::convert(std::string_view& text, char* out, size_t room) {
  char* next = const_cast<char*>(text.data());  // iconv only reads it
  size_t left = text.size();
  size_t spare = room;
  iconv(converter_, &next, &left, &out, &spare);
  text = {next, left};
  return room - spare;
}

}  // namespace rbmkit
