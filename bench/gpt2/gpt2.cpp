// SPDX-License-Identifier: MIT
// GPT-2 from text to text, against the transformers library in PyTorch.
#include "../graph/program.hpp"
#include "../python.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <filesystem>

namespace bench {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::array prompts{"The meaning of life is", "Linux schedules threads by",
                             "In 1969, two astronauts walked on the Moon, and"};
/// The first is untimed.
constexpr std::size_t rounds = 4;

struct Result {
    std::vector<json> tokens; ///< of each prompt
    double tokens_per_s = 0;
};

Result measure(const std::string &program, std::vector<std::string> arguments) {
    for (std::size_t round = 0; round < rounds; ++round) {
        arguments.insert(arguments.end(), prompts.begin(), prompts.end());
    }
    std::istringstream output(graph::run_sibling(program, arguments).output);
    Result result;
    std::vector<double> rates;
    for (std::string line; std::getline(output, line);) {
        if (line.starts_with('{')) {
            const json made = json::parse(line);
            result.tokens.push_back(made["tokens"]);
            rates.push_back(static_cast<double>(made["tokens"].size()) /
                            made["seconds"].get<double>());
        }
    }
    if (rates.size() != rounds * prompts.size()) {
        throw std::runtime_error(fmt::format("{} printed: {}", program, output.str()));
    }
    result.tokens_per_s = median({rates.begin() + prompts.size(), rates.end()});
    return result;
}

} // namespace

void gpt2_against_pytorch(Report &report) {
    const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
    const std::string model = programs.parent_path() / "gpt2";

    const bool has_gpu = find_device(het::Context(), "gpu0").has_value();

    const auto ours = [&](const char *device) {
        return measure("het-gpt2", {model, "--json", "--device", device});
    };
    const auto theirs = [&](const char *mode) {
        return measure("/usr/bin/env",
                       {python(), programs / "het-peer-pytorch.py", model, mode, "50"});
    };
    const auto compare = [&](const std::string &name, const Result &first, const Result &second,
                             Bound bound, double target) {
        if (first.tokens != second.tokens) {
            throw std::runtime_error(name + ": the tokens differ");
        }
        report.add(name, first.tokens_per_s / second.tokens_per_s, bound, target,
                   fmt::format("{:.1f} and {:.1f} tokens a second{}", first.tokens_per_s,
                               second.tokens_per_s,
                               fs::exists(model + "/seeded") ? ", with seeded weights" : ""));
    };
    const bool on_cpu = report.wants("cpu");
    const bool on_gpu = report.wants("gpu");
    if (!python_has(report, "transformers", "GPT-2")) {
        return;
    }
    // PyTorch goes first, since it may have to make the weights.
    if (on_cpu) {
        const Result eager = theirs("cpu");
        compare("cpu: speed over eager PyTorch", ours(has_gpu ? "cpu0" : ""), eager,
                Bound::at_least, 1);
    }
    if (on_gpu && has_gpu) {
        const Result eager = theirs("cuda");
        const Result placed = ours("");
        compare("gpu: speed over eager PyTorch", placed, eager, Bound::at_least, 2);
        compare("gpu: speed over PyTorch's CUDA graphs", placed, theirs("graph"), Bound::at_least,
                1);
        compare("gpu: time placed over named", ours("gpu0"), placed, Bound::at_most, 1.03);
    } else if (on_gpu) {
        report.skip("gpu", "there is no GPU");
    }
}

} // namespace bench
