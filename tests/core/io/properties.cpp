#include <bit>
#include <cmath>
#include <cstdlib>
#include <random>

#include "helpers.hpp"

namespace io_test {
namespace {

double random_number(std::mt19937_64& random) {
  const auto whole = static_cast<double>(random() % 1'000'000) - 500'000;
  switch (random() % 5) {
    case 0:
      return NAN;
    case 1:
      return whole;
    case 2:
      return whole / 1000;
    default:
      return std::ldexp(static_cast<double>(static_cast<int64_t>(random())),
                        static_cast<int>(random() % 150) - 100);
  }
}

std::string random_label(std::mt19937_64& random) {
  static const std::vector<std::string> kPieces{"a",   "é",    ",",      ";",    "\"", "'",
                                                "=",   "-",    "@",      "#",    ">",  "|",
                                                "a b", "a\nb", "a\r\nb", "a\tb", "1"};
  std::string label;
  for (size_t count = random() % 4; count > 0; --count) label += kPieces[random() % kPieces.size()];
  return label + static_cast<char>('p' + random() % 3);
}

Table random_table(std::mt19937_64& random, bool with_text) {
  std::vector<Column> columns(1 + random() % 5);
  for (size_t i = 0; with_text && i < columns.size(); ++i) {
    columns[i].name = random_label(random) + static_cast<char>('A' + i);
    if (random() % 2 == 0) continue;
    for (const char last : {'x', 'y', 'z'})
      columns[i].labels.push_back(random_label(random) + last);
  }
  const size_t rows = 1 + random() % 8;
  TableBuilder builder(rows, columns, ValueType::kFloat64);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      builder.set(
          row, i,
          columns[i].labels.empty() ? random_number(random) : static_cast<double>(random() % 3));
    }
  }
  return builder.finish();
}

}  // namespace

TEST_CASE("random tables survive writing and reading") {
  std::mt19937_64 random(1);
  const testing::Scratch scratch;
  for (int trial = 0; trial < 50; ++trial) {
    for (const std::string name : {"t.csv", "t.tsv.gz", "t.npy"}) {
      const Table table = random_table(random, name != "t.npy" && trial % 3 != 0);
      save(table, scratch.path(name));
      INFO(testing::read_file(scratch.path(name)));
      CHECK(show(load(scratch.path(name))) == show(table));
    }
  }
}

TEST_CASE("numbers are read to the same bits as strtod gives") {
  std::mt19937_64 random(2);
  std::vector<std::string> cells;
  for (int i = 0; i < 20'000; ++i) {
    std::string cell = std::to_string(random() >> random() % 64);
    cell.insert(1 + random() % cell.size(), ".");
    if (random() % 8 == 0) cell += fmt::format("e{}", static_cast<int>(random() % 30) - 20);
    cells.push_back((random() % 2 == 0 ? "-" : "") + cell);
  }
  const Table table = parse(join(cells, "\n"));
  REQUIRE(table.rows() == cells.size());
  size_t wrong = 0;
  for (size_t row = 0; row < cells.size(); ++row) {
    wrong += std::bit_cast<uint64_t>(table.value(row, 0)) !=
             std::bit_cast<uint64_t>(std::strtod(cells[row].c_str(), nullptr));
  }
  CHECK(wrong == 0);
}

TEST_CASE("a binary file cut at any byte is refused") {
  constexpr size_t kMagic = 6;  // less than this does not say what it is
  for (const std::string& file :
       {npy("<f4", "2, 2", raw<float>({1, 2, 3, 4})), idx(8, {2, 2, 2}, "abcdefgh"),
        gzip("a,b\n1,2\n3,4\n"), gzip(idx(8, {2, 2}, "abcd"))}) {
    REQUIRE(refusal(file).empty());
    for (size_t size = kMagic; size < file.size(); ++size) {
      CHECK_SAYS(refusal(file.substr(0, size)), "truncated");
    }
  }
}

TEST_CASE("a text file cut at any byte is refused, or keeps the rows before the cut") {
  for (const std::string file : {"a,b\n1.5,\"x,\ny\"\n2,z\n3,z\n4,x\n", "1 1:2 3:4\n0 2:1\n1 3:1\n",
                                 ">a\nAC\nD\n>b\nEFG\n>c\nHIK\n"}) {
    const Table whole = parse(file);
    size_t compared = 0;
    for (size_t size = 0; size < file.size(); ++size) {
      if (!refusal(file.substr(0, size)).empty()) continue;
      const Table cut = parse(file.substr(0, size));
      for (size_t row = 0; row + 1 < cut.rows(); ++row, ++compared) {
        REQUIRE(cut.columns() == whole.columns());
        for (size_t i = 0; i < cut.columns(); ++i) CHECK(cut.text(row, i) == whole.text(row, i));
      }
    }
    CHECK(compared > 0);
  }
}

}  // namespace io_test
