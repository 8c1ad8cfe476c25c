#include "support/error.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>

#include "support/text.hpp"

namespace rbmkit {
namespace {

// A fixed buffer, so that running out of memory can itself be reported.
thread_local std::array<char, 4096> thread_message{};

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

const char* last_error() noexcept { return thread_message.data(); }

rbm_status set_last_error(rbm_status status, const char* message) noexcept {
  if (message != thread_message.data()) {
    std::snprintf(thread_message.data(), thread_message.size(), "%s", message ? message : "");
  }
  return status;
}

rbm_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return set_last_error(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return set_last_error(RBM_FAILED, "out of memory.\nUse fewer hidden units, chains or rows.");
  } catch (const std::exception& error) {
    return set_last_error(RBM_FAILED, error.what());
  } catch (...) {
    return set_last_error(RBM_FAILED, "an unknown exception was thrown");
  }
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 80;
  size_t size = std::min(text.size(), kLongest);
  while (size < std::min(text.size(), kLongest + 3) && continues_character(text[size])) ++size;
  return fmt::format("\"{}{}\"", printable(text.substr(0, size)), size < text.size() ? "..." : "");
}

}  // namespace rbmkit
