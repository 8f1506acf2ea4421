// SPDX-License-Identifier: MIT
#include "gpt2/files.hpp"

#include "gpt2/kernels.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

namespace gpt2 {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::uint64_t max_text_bytes = 16U << 20U;
constexpr int max_nesting = 16;

[[noreturn]] void refuse(const fs::path &path, std::string_view problem) {
    throw std::invalid_argument(fmt::format("{}: {}", path.string(), problem));
}

std::uint64_t size_of(const fs::path &path) {
    std::error_code error;
    const std::uint64_t size = fs::file_size(path, error);
    if (error) {
        refuse(path, error.message());
    }
    return size;
}

std::string read_text(std::istream &file, const fs::path &path, std::uint64_t size) {
    if (size > max_text_bytes) {
        refuse(path, "has more than 16 MiB of text");
    }
    std::string text(size, '\0');
    if (!file.read(text.data(), static_cast<std::streamsize>(size))) {
        refuse(path, "is cut short, or can't be read");
    }
    return text;
}

std::string read_text(const fs::path &path) {
    std::ifstream file(path, std::ios::binary);
    return read_text(file, path, size_of(path));
}

/// Returns what `use` makes of the document.
template <class Use> auto with_json(const fs::path &path, const std::string &text, const Use &use) {
    try {
        return use(json::parse(text, [&](int depth, json::parse_event_t, const json &) {
            if (depth > max_nesting) {
                refuse(path, fmt::format("nests deeper than {}", max_nesting));
            }
            return true;
        }));
    } catch (const json::exception &error) {
        refuse(path, error.what());
    }
}

} // namespace

Config read_config(const fs::path &folder) {
    const fs::path path = folder / "config.json";
    return with_json(path, read_text(path), [&](const json &given) {
        const auto count = [&](const char *key, std::size_t most) {
            const json &value = given.at(key);
            if (!value.is_number_unsigned() || value < 1 || value > most) {
                refuse(path,
                       fmt::format("{} must be from 1 to {}, not {}", key, most, value.dump()));
            }
            return value.get<std::size_t>();
        };
        const Config config{count("n_layer", 256),
                            count("n_embd", 16384),
                            count("n_positions", max_context),
                            count("vocab_size", 1U << 20U),
                            given.at("layer_norm_epsilon"),
                            given.at("eos_token_id")};
        if (config.width != count("n_head", 256) * head_size) {
            refuse(path, fmt::format("n_embd must be {} times n_head", head_size));
        }
        const json usual{{"activation_function", "gelu_new"},
                         {"scale_attn_weights", true},
                         {"scale_attn_by_inverse_layer_idx", false},
                         {"tie_word_embeddings", true}};
        for (const auto &[key, value] : usual.items()) {
            if (given.value(key, value) != value) {
                refuse(path, fmt::format("{} must be {}, as GPT-2's is", key, value.dump()));
            }
        }
        return config;
    });
}

std::vector<std::string> read_vocabulary(const fs::path &folder) {
    const fs::path path = folder / "vocab.json";
    return with_json(path, read_text(path), [&](const json &given) {
        const auto numbers = given.get<std::map<std::string, std::size_t>>();
        std::vector<std::string> texts(numbers.size());
        for (const auto &[text, number] : numbers) {
            if (number >= texts.size() || !texts[number].empty()) {
                refuse(path, fmt::format("the number {} is repeated or leaves a gap", number));
            }
            texts[number] = text;
        }
        return texts;
    });
}

std::vector<std::string> read_merges(const fs::path &folder) {
    std::istringstream text(read_text(folder / "merges.txt"));
    std::vector<std::string> merges;
    for (std::string line; std::getline(text, line);) {
        if (merges.empty() && line.starts_with("\xEF\xBB\xBF")) {
            line.erase(0, 3);
        }
        if (line.ends_with('\r')) {
            line.pop_back();
        }
        if (!line.empty() && !line.starts_with("#version")) {
            merges.push_back(line);
        }
    }
    return merges;
}

Tensors::Tensors(const fs::path &folder)
    : path_(folder / "model.safetensors"), file_(path_, std::ios::binary) {
    const std::uint64_t size = size_of(path_);
    std::uint64_t header = 0;
    std::memcpy(&header, read_text(file_, path_, sizeof header).data(), sizeof header);
    const std::string text = read_text(file_, path_, header);
    const std::uint64_t start = sizeof header + header;
    with_json(path_, text, [&](const json &tensors) {
        for (const auto &[name, entry] : tensors.items()) {
            if (name == "__metadata__") {
                continue;
            }
            const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
            if (begin > end || end > size - start) {
                refuse(path_, fmt::format("is cut short: {} lies past its end", name));
            }
            const std::string_view prefix = "transformer.";
            entries_[name.substr(name.starts_with(prefix) ? prefix.size() : 0)] = {
                entry.at("dtype"), entry.at("shape"), start + begin, start + end};
        }
    });
}

std::vector<float> Tensors::read(const std::string &name, const Shape &shape) {
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
        refuse(path_, fmt::format("has no tensor {}", name));
    }
    const auto &[type, its_shape, begin, end] = found->second;
    const auto count =
        std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
    if (type != "F32" || its_shape != shape || end - begin != count * sizeof(float)) {
        refuse(path_,
               fmt::format("{} is {} of {} in {} bytes, but config.json calls for {} of F32", name,
                           fmt::join(its_shape, "x"), type, end - begin, fmt::join(shape, "x")));
    }
    std::vector<float> values(count);
    if (!file_.seekg(static_cast<std::streamoff>(begin))
             .read(reinterpret_cast<char *>(values.data()),
                   static_cast<std::streamsize>(end - begin))) {
        refuse(path_, "can't be read");
    }
    return values;
}

} // namespace gpt2
