// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

namespace gpt2 {

/// GPT-2's byte-pair encoding. All of a text is text: "<|endoftext|>" in it is no special token.
class Tokenizer {
public:
    /// `words` is how many tokens the model knows.
    Tokenizer(const std::filesystem::path &folder, std::size_t words);

    /// Throws std::invalid_argument unless the text is UTF-8.
    [[nodiscard]] std::vector<int> encode(std::string_view text) const;
    /// Its bytes, which may be only a part of a character.
    [[nodiscard]] std::string decode(int token) const;

private:
    void encode_word(std::string_view word, std::vector<int> &tokens) const;

    /// The files spell each byte as a printable character.
    std::array<std::string, 256> letters_;
    std::unordered_map<std::string, char> bytes_;
    std::vector<std::string> texts_;
    std::unordered_map<std::string, int> numbers_;
    std::unordered_map<std::string, std::size_t> ranks_; ///< of the merges
};

} // namespace gpt2
