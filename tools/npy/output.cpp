// SPDX-License-Identifier: MIT
#include "npy/output.hpp"

#include "base/descriptor.hpp"
#include "npy/header.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include <random>

namespace het::npy {
namespace {

namespace fs = std::filesystem;
using core::Error;

void check(bool done) {
    if (!done) {
        throw std::system_error(errno, std::generic_category());
    }
}

/// Runs `step`, and names the user's `path` in what it throws.
template <class Step> void writing(const std::string &path, Step step) {
    try {
        step();
    } catch (const std::system_error &error) {
        throw Error(error.code().value(), "can't write {}: {}", path, error.code().message());
    }
}

/// A new file beside `target`, which is removed unless it has taken the target's place.
class Draft {
public:
    explicit Draft(fs::path target)
        : target_(std::move(target)),
          path_(target_.parent_path() / fmt::format(".het-{:08x}.tmp", std::random_device()())),
          file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     fs::exists(target_) ? 0600 : 0666)) {
        check(static_cast<bool>(file_));
    }
    Draft(const Draft &) = delete;
    Draft &operator=(const Draft &) = delete;
    ~Draft() {
        if (!placed_) {
            unlink(path_.c_str());
        }
    }

    void fill(const Array &array) const {
        const auto header = format_header(array);
        append(std::as_bytes(std::span(header)));
        append(array.bytes());
        if (struct stat old{}; stat(target_.c_str(), &old) == 0) {
            // Only root may keep another's ownership, and only a member the group.
            [[maybe_unused]] const bool kept = fchown(file_.get(), old.st_uid, old.st_gid) == 0 ||
                                               fchown(file_.get(), -1, old.st_gid) == 0;
            check(fchmod(file_.get(), old.st_mode & ALLPERMS) == 0);
        }
        check(fsync(file_.get()) == 0);
    }

    void place() {
        fs::rename(path_, target_);
        placed_ = true;
    }

private:
    void append(std::span<const std::byte> data) const {
        while (!data.empty()) {
            const auto written = write(file_.get(), data.data(), data.size());
            check(written >= 0);
            data = data.subspan(written);
        }
    }

    fs::path target_;
    fs::path path_;
    core::Descriptor file_;
    bool placed_ = false;
};

/// Like fs::canonical, but the file, or the one that it links to, need not exist yet.
fs::path follow_links(fs::path path) {
    // fs::status throws on a loop of links, which bounds this one.
    while (!fs::exists(fs::status(path)) && fs::is_symlink(path)) {
        path = path.parent_path() / fs::read_symlink(path);
    }
    return fs::exists(path) ? fs::canonical(path)
                            : fs::canonical(fs::absolute(path).parent_path()) / path.filename();
}

} // namespace

void Outputs::add(const std::string &path, const Array &array) {
    writing(path, [&] {
        if (fs::exists(path) && !fs::is_regular_file(path)) {
            throw Error(EINVAL, "can't write {}: it is not a regular file", path);
        }
        auto target = follow_links(path);
        check(!fs::exists(target) || faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS) == 0);
        for (const auto &other : outputs_) {
            if (std::error_code absent;
                target == other.target || fs::equivalent(target, other.target, absent)) {
                throw Error(EINVAL, "the outputs {} and {} are one file", other.path, path);
            }
        }
        const Draft trial(target);
        outputs_.push_back({path, std::move(target), &array});
    });
}

void Outputs::commit() const {
    std::deque<Draft> drafts;
    for (const auto &output : outputs_) {
        writing(output.path, [&] { drafts.emplace_back(output.target).fill(*output.array); });
    }
    for (std::size_t i = 0; i < drafts.size(); ++i) {
        writing(outputs_[i].path, [&] { drafts[i].place(); });
    }
}

} // namespace het::npy
