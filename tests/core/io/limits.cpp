#include <sys/resource.h>

#include "helpers.hpp"
#include "io/safetensors.hpp"

namespace io_test {
namespace {

/// What reading `bytes` from a file throws under a cap of 1 GB.
std::string capped_refusal(const std::string& bytes, bool tensors = false) {
  const testing::Scratch scratch;
  const std::string path = scratch.write("f", bytes);
  return error_in_child([&] {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
    // Sanitizers reserve terabytes of address space.
    const rlimit cap{1'000'000'000, 1'000'000'000};
    setrlimit(RLIMIT_AS, &cap);
#endif
    tensors ? static_cast<void>(read_safetensors(path)) : static_cast<void>(load(path));
  });
}

}  // namespace

TEST_CASE("oversized claims are refused before anything is allocated") {
  const std::string array = npy("<f8", "2000000000, 1000000", "12345678");
  CHECK_SAYS(capped_refusal(array), "is truncated");
  CHECK_SAYS(capped_refusal(gzip(array)), "would need 1.6e+07 GB");
  CHECK_SAYS(capped_refusal(gzip(npy("|u1", "4294967296, 4294967296", ""))), "over the limit");
  CHECK_SAYS(capped_refusal(gzip(npy("|u1", "900, 1000000", "x"))), "is truncated");
  CHECK_SAYS(capped_refusal("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s), "claims a header");
  CHECK_SAYS(capped_refusal(idx(8, {0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF}, "x")), "is truncated");
  CHECK_SAYS(capped_refusal(gzip(idx(14, {2'000'000'000, 1000, 1000}, "x"))), "would need");
  CHECK_SAYS(capped_refusal("1 2000000000:1\n"), "over the limit");
  CHECK_SAYS(capped_refusal("1 99999999999999999999999:1\n"), "over the limit");

  CHECK_SAYS(capped_refusal(raw<uint64_t>({1ULL << 62}) + "{}", true), "claims a header");
  CHECK_SAYS(capped_refusal(raw<uint64_t>({99'000'000}) + "{}", true), "is truncated");
  const std::string huge =
      R"({"w":{"dtype":"F32","shape":[1000000,1000000],"data_offsets":[0,4000000000000]}})";
  CHECK_SAYS(capped_refusal(tensor_file(huge, "1234"), true), "is truncated");
  CHECK_SAYS(capped_refusal(tensor_file("{\"w\":" + std::string(2'000'000, '['), ""), true),
             "items");
}

TEST_CASE("gzip bombs and endless lines are refused") {
  const auto bomb = [](const std::string& start, std::string_view filling) {
    return gzip(start) + repeat(gzip(repeat(filling, 1'000'000 / filling.size())), 4000);
  };
  CHECK_SAYS(capped_refusal(bomb("", "\0"s)), "binary file");
  CHECK_SAYS(capped_refusal(bomb("", "0,0,0,0,0,0,0,0,0,0\n")), "gzip bomb");
  CHECK_SAYS(capped_refusal(bomb(idx(8, {500'000, 1000}, ""), "\0"s)), "gzip bomb");
  CHECK_SAYS(capped_refusal(bomb(tensor_file("{}", ""), "\0"s), true), "gzip bomb");
  // NOLINTNEXTLINE(bugprone-string-constructor): the size is the point
  CHECK_SAYS(capped_refusal(">" + std::string(65'000'000, 'a')),
             "line 1: is longer than the limit");
}

TEST_CASE("a long read can be cancelled, and a missing file is named") {
  const testing::Scratch scratch;
  const std::string path = scratch.write("f", idx(8, {5000, 1000}, std::string(5'000'000, 'x')));
  Host host;
  host.cancel();
  CHECK(error_of([&] { read_table(path, Options("read", read_options(), {}), host); }) ==
        "cancelled");
  CHECK_SAYS(error_of([&] { load(scratch.path("\x1B")); }), "\\x1b cannot be read: No such file");
  CHECK_SAYS(error_of([&] { load(scratch.root()); }), "Is a directory");
}

}  // namespace io_test
