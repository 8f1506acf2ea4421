// SPDX-License-Identifier: MIT
#include "opencl_c/signature.hpp"

#include "opencl_c/entry.hpp"

#include <algorithm>

namespace het::core::opencl_c {
namespace {

/// Each extension that a source tests for may double the number of times it is read.
constexpr std::size_t max_readings = 256;
constexpr std::size_t max_tokens_read = std::size_t{1} << 23U;

/// Walks through all the ways to answer a source's questions about extensions.
class Answers {
public:
    bool has(const std::string &extension) {
        const auto found = std::ranges::find(given_, extension, &Answer::first);
        if (found != given_.end()) {
            return found->second;
        }
        if (given_.size() == max_readings) {
            throw too_many();
        }
        return given_.emplace_back(extension, true).second;
    }

    bool next() {
        while (!given_.empty() && !given_.back().second) {
            given_.pop_back();
        }
        if (!given_.empty()) {
            given_.back().second = false;
        }
        return !given_.empty();
    }

    static Error too_many() {
        return {ENOEXEC,
                "the source tests for too many extensions: het reads it once for each combination, "
                "up to {} times and {} tokens in all",
                max_readings, max_tokens_read};
    }

private:
    using Answer = std::pair<std::string, bool>;
    std::vector<Answer> given_;
};

Signature signature_of(const Entry &entry) {
    Signature signature{{}, entry.uses_groups, entry.required_group};
    for (const Parameter &parameter : entry.parameters) {
        signature.params.push_back(parameter.param);
    }
    return signature;
}

/// Leaves in `signature` only what also holds for `other`.
void merge(Signature &signature, const Entry &other) {
    if (signature.required_group != other.required_group ||
        !std::ranges::equal(signature.params, other.parameters, {}, &Param::kind,
                            [](const Parameter &parameter) { return parameter.param.kind; })) {
        fail_at(other.unit[other.position].tokens[other.name_at],
                "the parameters or the group size of kernel '{}' depend on the device's extensions",
                other.name);
    }
    signature.uses_groups = signature.uses_groups || other.uses_groups;
    for (std::size_t i = 0; i < signature.params.size(); ++i) {
        Param &param = signature.params[i];
        const Param &alternative = other.parameters[i].param;
        param.type = param.type == alternative.type ? param.type : HET_OPAQUE;
        if (param.lane_type != alternative.lane_type || param.lanes != alternative.lanes) {
            param.lane_type = HET_OPAQUE;
            param.lanes = 0;
        }
        param.size = param.size == alternative.size ? param.size : 0;
        param.use = param.use == alternative.use ? param.use : HET_UPDATE;
    }
}

} // namespace

Signature read_signature(std::string_view source, std::string_view entry) {
    if (source.size() > HET_MAX_SOURCE_BYTES) {
        throw Error(E2BIG, "the source has {} bytes; the limit is {}", source.size(),
                    HET_MAX_SOURCE_BYTES);
    }
    const Tokens tokens = tokenize(source);
    std::optional<Signature> signature;
    std::optional<Error> failure;
    Answers answers;
    std::size_t readings = 0;
    do {
        ++readings;
        if (readings > max_readings || readings * tokens.size() > max_tokens_read) {
            throw Answers::too_many();
        }
        Entry reading;
        try {
            reading = read_entry(tokens, entry,
                                 [&](const std::string &name) { return answers.has(name); });
        } catch (const Error &error) {
            // A device with these extensions will refuse the kernel, so it has no say.
            failure = failure.value_or(error);
            continue;
        }
        if (signature) {
            merge(*signature, reading);
        } else {
            signature = signature_of(reading);
        }
    } while (answers.next());
    if (!signature && failure) {
        throw Error(*failure);
    }
    return signature.value_or(Signature{});
}

} // namespace het::core::opencl_c
