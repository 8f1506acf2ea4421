// SPDX-License-Identifier: MIT
#include "frontend/files.hpp"

#include "frontend/options.hpp"
#include "source/cache.hpp"

#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>

namespace het::compiler {
namespace {

namespace vfs = llvm::vfs;

constexpr const char *base_header_text =
#include "opencl-c-base.h.inc"
    ;

class HostFiles final : public vfs::ProxyFileSystem {
public:
    explicit HostFiles(std::vector<Dependency> &dependencies)
        : ProxyFileSystem(vfs::getRealFileSystem()), dependencies_(dependencies) {}

    llvm::ErrorOr<vfs::Status> status(const llvm::Twine &path) override {
        note(path.str());
        return ProxyFileSystem::status(path);
    }

    llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine &path) override {
        const auto found = status(path);
        if (found && found->isOther()) {
            return std::make_error_code(std::errc::invalid_argument); // a pipe might never end
        }
        if (found && found->getSize() > HET_MAX_SOURCE_BYTES) {
            return std::make_error_code(std::errc::file_too_large);
        }
        return ProxyFileSystem::openFileForRead(path);
    }

private:
    /// This comes before Clang reads the file, so that a change in between makes the result stale.
    void note(const std::string &path) {
        if (std::ranges::find(dependencies_, path, &Dependency::path) == dependencies_.end()) {
            dependencies_.push_back({path, state_of(path)});
        }
    }

    std::vector<Dependency> &dependencies_;
};

} // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> files_for(const Source &source,
                                                    std::vector<Dependency> &dependencies) {
    const auto own = llvm::makeIntrusiveRefCnt<vfs::InMemoryFileSystem>();
    llvm::IntrusiveRefCntPtr<vfs::FileSystem> all = own;
    if (source.may_include) {
        const auto both = llvm::makeIntrusiveRefCnt<vfs::OverlayFileSystem>(
            llvm::makeIntrusiveRefCnt<HostFiles>(dependencies));
        both->pushOverlay(own);
        all = both;
    } else {
        llvm::cantFail(llvm::errorCodeToError(own->setCurrentWorkingDirectory("/")));
    }
    own->addFile(base_header, 0, llvm::MemoryBuffer::getMemBuffer(base_header_text));
    own->addFile(source_name, 0, llvm::MemoryBuffer::getMemBufferCopy(source.text));
    for (const Header &header : source.headers) {
        own->addFile(fmt::format("{}/{}", header_folder, header.name), 0,
                     llvm::MemoryBuffer::getMemBufferCopy(header.text));
    }
    return all;
}

} // namespace het::compiler
