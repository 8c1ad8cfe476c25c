#include "io/safetensors.hpp"

#include "helpers.hpp"

namespace io_test {
namespace {

TensorFile example_tensors() {
  TensorFile file;
  file.tensors["weights"] = {{2, 2}, {1, -2, 0.5, 4}};
  file.tensors["none"] = {{0}, {}};
  file.blobs["state"] = "\0\1\xFF"s;
  file.metadata = {{"visible", "gaussian"}, {"note", "\"é\"\n"}};
  return file;
}

std::string tensor_refusal(const std::string& bytes) {
  return error_of([&] { safetensors_from_bytes(bytes, "m"); });
}

}  // namespace

TEST_CASE("tensors, blobs and metadata come back from a file") {
  const testing::Scratch scratch;
  const TensorFile file = example_tensors();
  write_safetensors(file, scratch.path("m"));
  const std::string bytes = testing::read_file(scratch.path("m"));
  for (const std::string& path : {scratch.path("m"), scratch.write("m.gz", gzip(bytes))}) {
    const TensorFile back = read_safetensors(path);
    CHECK(back.tensors.at("weights").shape == file.tensors.at("weights").shape);
    CHECK(back.tensors.at("weights").values == file.tensors.at("weights").values);
    CHECK(back.blobs == file.blobs);
    CHECK(back.metadata == file.metadata);
    CHECK(safetensors_to_bytes(back) == bytes);
  }
}

TEST_CASE("other tools' float types are converted") {
  const TensorFile file = safetensors_from_bytes(
      tensor_file(R"({"d":{"dtype":"F64","shape":[],"data_offsets":[4,12]},)"
                  R"("h":{"dtype":"F16","shape":[1],"data_offsets":[0,2]},)"
                  R"("b":{"dtype":"BF16","shape":[1],"data_offsets":[2,4]},)"
                  R"("i":{"dtype":"I8","shape":[1],"data_offsets":[12,13]}})",
                  raw<uint16_t>({0x3E00, 0xC020}) + raw<double>({0.1}) + "x"),
      "m");
  CHECK(file.tensors.at("h").values == std::vector{1.5F});
  CHECK(file.tensors.at("b").values == std::vector{-2.5F});
  CHECK(file.tensors.at("d").values == std::vector{0.1F});
  CHECK(file.others.at("i") == "I8");
}

TEST_CASE("a flipped bit or a cut anywhere in a file written here is caught") {
  const std::string bytes = safetensors_to_bytes(example_tensors());
  size_t missed = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const int bits : {1, 2, 4, 8, 16, 32, 64, 128, 255}) {
      std::string damaged = bytes;
      damaged[at] = static_cast<char>(damaged[at] ^ bits);
      missed += tensor_refusal(damaged).empty() ? 1 : 0;
    }
    CHECK_SAYS(tensor_refusal(bytes.substr(0, at)), at == 0 ? "m is empty" : "m is truncated");
  }
  CHECK(missed == 0);
  CHECK_SAYS(tensor_refusal(bytes.substr(0, bytes.size() - 1) + "?"), "checksum");
}

TEST_CASE("a file that another tool saved again is not held to the old checksum") {
  const std::string resaved =
      tensor_file(R"({"__metadata__":{"rbmkit_checksum":"01234567","k":"v"}})", "");
  CHECK(safetensors_from_bytes(resaved, "m").metadata ==
        std::map<std::string, std::string>{{"k", "v"}});
}

TEST_CASE("malformed tensor files are refused with the cause") {
  const auto with = [](const std::string& entry) {
    return tensor_refusal(tensor_file(R"({"w":{"dtype":"F32",)" + entry + "}}", "12345678"));
  };
  CHECK(with(R"("shape":[2],"data_offsets":[0,8])").empty());
  CHECK_SAYS(with(R"("shape":[3],"data_offsets":[0,8])"), "promises 12 bytes");
  CHECK_SAYS(with(R"("shape":[4294967296,4294967296,2],"data_offsets":[0,0])"), "promises");
  CHECK_SAYS(with(R"("shape":[-2],"data_offsets":[0,8])"), "no valid shape");
  CHECK_SAYS(with(R"("shape":[2],"data_offsets":[8,0])"), "no valid data_offsets");
  CHECK_SAYS(with(R"("shape":[1],"data_offsets":[4,8])"), "hole");
  CHECK_SAYS(with(R"("shape":[1],"data_offsets":[0,4])"), "goes on after");
  CHECK_SAYS(tensor_refusal(tensor_file(R"({"__metadata__":{"k":1}})", "")), "not all text");
  CHECK_SAYS(tensor_refusal("a,b,c\n1,2,3\n"), "not a safetensors file");
}

}  // namespace io_test
