// SPDX-License-Identifier: MIT
// GPT-2 from text to text, against the transformers library in PyTorch's eager mode.
#include "../graph/program.hpp"
#include "../harness.hpp"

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
    const char *const chosen = std::getenv("HET_BENCH_PYTHON");
    const std::string python = chosen != nullptr ? chosen : "python3";
    const bool has_gpu = find_device(het::Context(), "gpu0").has_value();

    const auto compare = [&](const std::string &name, const char *torch_device, double target,
                             const std::vector<std::string> &devices) {
        if (!report.wants(name)) {
            return;
        }
        const char *const look = "import importlib.util as u; print(u.find_spec('transformers'))";
        if (!graph::run_sibling("/usr/bin/env", {python, "-c", look})
                 .output.starts_with("ModuleSpec")) {
            report.skip(name, "give make a PYTHON that has PyTorch and transformers");
            return;
        }
        const Result theirs = measure(
            "/usr/bin/env", {python, programs / "het-peer-pytorch.py", model, torch_device, "50"});
        for (const std::string &device : devices) {
            const Result ours = measure("het-gpt2", {model, "--json", "--device", device});
            if (ours.tokens != theirs.tokens) {
                throw std::runtime_error(name + ": the tokens differ from those of transformers");
            }
            report.add(
                fmt::format("{}, {}: over PyTorch", name, device.empty() ? "placed" : "pinned"),
                ours.tokens_per_s / theirs.tokens_per_s, Bound::at_least, target,
                fmt::format("{:.1f} and {:.1f} tokens a second{}", ours.tokens_per_s,
                            theirs.tokens_per_s,
                            fs::exists(model + "/seeded") ? ", with seeded weights" : ""));
        }
    };
    compare("cpu", "cpu", 1, {has_gpu ? "cpu0" : ""});
    if (has_gpu) {
        compare("gpu", "cuda", 2, {"gpu0", ""});
    } else {
        report.skip("gpu", "there is no GPU");
    }
}

} // namespace bench
