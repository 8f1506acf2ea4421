// SPDX-License-Identifier: MIT
#include "gpt2/tokenizer.hpp"

#include "gpt2/files.hpp"

#include <fmt/core.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <memory>

namespace gpt2 {
namespace {

/// Merges never cross from one match of this to the next.
constexpr std::string_view word_pattern =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::vector<std::string_view> words_of(std::string_view text) {
    int error = 0;
    PCRE2_SIZE place = 0;
    const std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> pattern(
        pcre2_compile(units_of(word_pattern), word_pattern.size(), PCRE2_UTF | PCRE2_UCP, &error,
                      &place, nullptr),
        pcre2_code_free);
    const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    std::vector<std::string_view> words;
    for (std::size_t start = 0; start < text.size(); start += words.back().size()) {
        // Every character starts a word, and the first match checks all of the text.
        if (pcre2_match(pattern.get(), units_of(text), text.size(), start,
                        start == 0 ? 0 : PCRE2_NO_UTF_CHECK, match.get(), nullptr) < 0) {
            throw std::invalid_argument(fmt::format("the prompt isn't UTF-8, at byte {}",
                                                    pcre2_get_startchar(match.get())));
        }
        words.push_back(text.substr(start, pcre2_get_ovector_pointer(match.get())[1] - start));
    }
    return words;
}

} // namespace

Tokenizer::Tokenizer(const std::filesystem::path &folder, std::size_t words)
    : texts_(read_vocabulary(folder)) {
    if (texts_.size() != words) {
        throw std::invalid_argument(fmt::format("{}: vocab.json has {} tokens, and config.json {}",
                                                folder.string(), texts_.size(), words));
    }
    for (unsigned byte = 0, spare = 256; byte < letters_.size(); ++byte) {
        const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        const unsigned code = printable ? byte : spare++;
        letters_[byte] = code < 0x80 ? std::string{static_cast<char>(code)}
                                     : std::string{static_cast<char>(0xC0U | (code >> 6U)),
                                                   static_cast<char>(0x80U | (code & 0x3FU))};
        bytes_[letters_[byte]] = static_cast<char>(byte);
    }
    for (int number = 0; const std::string &text : texts_) {
        numbers_[text] = number++;
    }
    for (std::size_t rank = 0; std::string &merge : read_merges(folder)) {
        ranks_.emplace(std::move(merge), rank++);
    }
}

void Tokenizer::encode_word(std::string_view word, std::vector<int> &tokens) const {
    std::vector<std::string> parts;
    for (const char byte : word) {
        parts.push_back(letters_[static_cast<unsigned char>(byte)]);
    }
    constexpr std::size_t never = SIZE_MAX;
    const auto rank_at = [&](std::size_t left) {
        const auto found = left + 1 < parts.size()
                               ? ranks_.find(parts[left] + ' ' + parts[left + 1])
                               : ranks_.end();
        return found != ranks_.end() ? found->second : never;
    };
    std::vector<std::size_t> ranks;
    while (ranks.size() < parts.size()) {
        ranks.push_back(rank_at(ranks.size()));
    }
    for (auto best = std::ranges::min_element(ranks); *best != never;
         best = std::ranges::min_element(ranks)) {
        const auto left = best - ranks.begin();
        parts[left] += parts[left + 1];
        parts.erase(parts.begin() + left + 1);
        ranks.erase(best + 1);
        for (auto changed = std::max<std::ptrdiff_t>(left - 1, 0); changed <= left; ++changed) {
            ranks[changed] = rank_at(changed);
        }
    }
    for (const std::string &part : parts) {
        if (!numbers_.contains(part)) {
            throw std::invalid_argument(fmt::format("vocab.json lacks the token '{}'", part));
        }
        tokens.push_back(numbers_.at(part));
    }
}

std::vector<int> Tokenizer::encode(std::string_view text) const {
    std::vector<int> tokens;
    for (const std::string_view word : words_of(text)) {
        encode_word(word, tokens);
    }
    return tokens;
}

std::string Tokenizer::decode(int token) const {
    std::string bytes;
    std::string letter;
    for (const char unit : texts_.at(token)) {
        if (const auto found = bytes_.find(letter += unit); found != bytes_.end()) {
            bytes += found->second;
            letter.clear();
        }
    }
    return bytes + letter;
}

} // namespace gpt2
