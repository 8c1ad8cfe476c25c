#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/read.hpp"
#include "io/write.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace io_test {

using namespace rbmkit;
using namespace std::string_literals;
using testing::contains;
using testing::error_of;

/// Reads `bytes` as the file "t", and adds notices and warnings to `log`.
Table parse(std::string_view bytes, const NamedTexts& given = {}, std::string* log = nullptr);
Table parse_share(std::string_view bytes, size_t rank, size_t ranks);
Table load(const std::string& path, const NamedTexts& given = {});
void save(const Table& table, const std::string& path, const NamedTexts& given = {});

/// The RBM_INVALID error that `bytes` give; empty if they give none.
std::string refusal(std::string_view bytes, const NamedTexts& given = {});
/// `a|b: 1|'x'; _|'y'`: any names, then the rows, with labels in quotes and _ for a gap.
std::string show(const Table& table);

std::string gzip(std::string_view bytes);
std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool fortran = false);
std::string idx(char type, const std::vector<uint32_t>& shape, const std::string& data);
/// A safetensors file as another tool would write it.
std::string tensor_file(const std::string& header, const std::string& data);
std::string repeat(std::string_view piece, size_t count);

template <class Item>
std::string raw(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

/// What `body` throws in a child process, which may change its limits or its user freely.
std::string error_in_child(const std::function<void()>& body);

}  // namespace io_test

#define CHECK_SAYS(text, part) \
  CHECK(doctest::String(std::string(text).c_str()) == doctest::Contains(part))
