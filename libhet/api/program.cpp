// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"
#include "base/paths.hpp"
#include "source/archive.hpp"
#include "source/compiler.hpp"

using namespace het::core;
using namespace het::core::api;

struct het_program {
    source::ProgramOutline outline;
};

namespace {

template <class T>
const T &element_of(const std::vector<T> &all, std::uint32_t index, const char *what) {
    if (index >= all.size()) {
        throw Error(EINVAL, "there are only {} {}", all.size(), what);
    }
    return all[index];
}

} // namespace

int het_program_create(const het_program_desc *desc, het_program **program) {
    return guarded([&] {
        required(program, "program") = nullptr;
        const auto given = read_struct(desc, "desc");
        if ((given.flags & ~std::uint64_t{HET_PROGRAM_PARTIAL}) != 0) {
            throw Error(EINVAL, "unknown program flags {:#x}", given.flags);
        }
        source::Source text{.text = source_of(&required(given.source, "source")),
                            .options = source_of(given.options)};
        for (std::size_t index = 0; index < given.header_count; ++index) {
            const het_header &header = (&required(given.headers, "headers"))[index];
            text.headers.push_back({&required(header.name, "name"), source_of(header.text)});
        }
        const Section section(Section::library);
        const std::string reply =
            source::Compiler(plugin_dir(), cache_dir()).run({source::Product::outline, text});
        auto made =
            std::make_unique<het_program>(source::decode<source::OutlineReply>(reply).outline);
        if (given.flags == 0 && !made->outline.link_errors.empty()) {
            throw Error(ENOEXEC, "the program doesn't link:\n{}", made->outline.link_errors);
        }
        if (made->outline.text.size() > HET_MAX_SOURCE_BYTES) {
            throw Error(E2BIG, "with its includes and macros, a program may have at most {} bytes",
                        HET_MAX_SOURCE_BYTES);
        }
        *program = made.release();
    });
}

const char *het_program_text(const het_program *program) {
    return program != nullptr ? program->outline.text.c_str() : nullptr;
}

int het_program_get_kernel(const het_program *program, uint32_t index, het_program_kernel *kernel) {
    return guarded([&] {
        const source::ProgramOutline &outline = required(program, "program").outline;
        if (kernel != nullptr) {
            const auto &found = element_of(outline.kernels, index, "kernels");
            const Extent &group = found.required_group;
            write_struct(kernel, "kernel",
                         {.param_count = static_cast<std::uint32_t>(found.params.size()),
                          .name = found.name.c_str(),
                          .attributes = found.attributes.c_str(),
                          .required_group = {group[0], group[1], group[2]},
                          .local_bytes = found.local_bytes,
                          .scalar_bytes = found.scalar_bytes,
                          .flags = (found.packs_scalars() ? HET_PACKS_SCALARS : 0) |
                                   (outline.prints ? HET_MAY_PRINT : 0)});
        }
        return outline.kernels.size();
    });
}

int het_program_get_param(const het_program *program, uint32_t kernel, uint32_t index,
                          het_program_param *param) {
    return guarded([&] {
        const auto &kernels = required(program, "program").outline.kernels;
        const auto &found =
            element_of(element_of(kernels, kernel, "kernels").params, index, "parameters");
        write_struct(param, "param",
                     {0, found.kind, found.name.c_str(), found.type_name.c_str(), found.qualifiers,
                      found.size, found.offset});
    });
}

void het_program_release(het_program *program) { delete program; }
