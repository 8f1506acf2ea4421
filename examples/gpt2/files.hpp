// SPDX-License-Identifier: MIT
// A model's folder, as the Hugging Face hub has it. What is wrong with a file is thrown as a
// std::invalid_argument that names it.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

namespace gpt2 {

struct Config {
    std::size_t layers, width, context, words;
    float epsilon;
    int end_of_text;
};

Config read_config(const std::filesystem::path &folder);

/// Each token's text, by its number.
std::vector<std::string> read_vocabulary(const std::filesystem::path &folder);
/// Two tokens with a space between them, the first to be joined first.
std::vector<std::string> read_merges(const std::filesystem::path &folder);

/// model.safetensors
class Tensors {
public:
    using Shape = std::vector<std::size_t>;

    explicit Tensors(const std::filesystem::path &folder);

    /// It must be of float32, and have that shape.
    std::vector<float> read(const std::string &name, const Shape &shape);

private:
    struct Entry {
        std::string type;
        Shape shape;
        std::uint64_t begin, end;
    };

    std::filesystem::path path_;
    std::ifstream file_;
    std::map<std::string, Entry> entries_;
};

} // namespace gpt2
