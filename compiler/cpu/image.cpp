// SPDX-License-Identifier: MIT
#include "cpu/image.hpp"

#include <llvm/Object/ELFObjectFile.h>

#include <map>

namespace het::compiler::cpu {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

class Linker {
public:
    explicit Linker(const std::string &object)
        : file_(cantFail(object::ObjectFile::createELFObjectFile({object, "kernel"}))) {}

    CpuCode run() {
        for (const object::ELFSectionRef section : file_->sections()) {
            if ((section.getFlags() & ELF::SHF_ALLOC) != 0) {
                const std::uint64_t start = starts_[section] = append(
                    section.isBSS() ? "" : cantFail(section.getContents()), section.getAlignment());
                code_.image.resize(start + section.getSize());
            }
        }
        for (const object::SectionRef &section : file_->sections()) {
            for (const object::ELFRelocationRef relocation : section.relocations()) {
                relocate(relocation, starts_.at(*cantFail(section.getRelocatedSection())));
            }
        }
        for (const object::SymbolRef &symbol : file_->symbols()) {
            if (cantFail(symbol.getName()) == device_entry) {
                code_.entry = address_of(symbol);
            }
        }
        return std::move(code_);
    }

private:
    std::uint64_t append(StringRef bytes, Align alignment) {
        const std::uint64_t start = alignTo(code_.image.size(), alignment);
        code_.image.resize(start);
        code_.image += bytes;
        return start;
    }

    template <class T> void write(std::uint64_t place, T value) {
        std::memcpy(&code_.image.at(place), &value, sizeof value);
    }

    /// For a function of a library, that of a jump to it.
    std::uint64_t address_of(const object::SymbolRef &symbol) {
        const auto section = cantFail(symbol.getSection());
        if (section != file_->section_end()) {
            return starts_.at(*section) + cantFail(symbol.getValue());
        }
        const auto [jump, is_new] = jumps_.try_emplace(cantFail(symbol.getName()).str());
        if (is_new) {
            // jmp *2(%rip), two bytes of padding, and the address.
            constexpr std::array<char, 16> code{'\xff', '\x25', '\x02'};
            jump->second = append({code.data(), code.size()}, Align(code.size()));
            code_.relocations.push_back({jump->second + 8, jump->first});
        }
        return jump->second;
    }

    void relocate(const object::ELFRelocationRef &relocation, std::uint64_t section_start) {
        const std::uint64_t place = section_start + relocation.getOffset();
        const std::uint64_t target =
            address_of(*relocation.getSymbol()) + cantFail(relocation.getAddend());
        if (relocation.getType() == ELF::R_X86_64_64) {
            write(place, target);
            code_.relocations.push_back({place, ""});
        } else if (relocation.getType() == ELF::R_X86_64_PC32 ||
                   relocation.getType() == ELF::R_X86_64_PLT32) {
            write(place, static_cast<std::uint32_t>(target - place));
        } else {
            throw Error(ENOEXEC, "het-compile can't link a relocation of type {}",
                        relocation.getType());
        }
    }

    std::unique_ptr<object::ObjectFile> file_;
    CpuCode code_;
    std::map<object::SectionRef, std::uint64_t> starts_;
    std::map<std::string, std::uint64_t> jumps_;
};

} // namespace

CpuCode link_image(const std::string &object) { return Linker(object).run(); }

} // namespace het::compiler::cpu
