// SPDX-License-Identifier: MIT
#include "graph/users.hpp"

#include <algorithm>

namespace het::core {

void UserMap::prune_newest() {
    // Other cores have finished these jobs.
    newest_.visit(whole_, [](const Rect &, const Users &users) {
        prefetch_bytes<true>(users.writer.get(), 1);
    });
    newest_.prune([this](Users &users) {
        std::erase_if(users.readers, [this](const JobRef &job) { return forgettable(job); });
        if (users.writer && forgettable(users.writer) && !users.writer->failure) {
            users.writer = {};
        }
        users.hides_older = users.hides_older && !older_.empty();
        return users.readers.size();
    });
}

void UserMap::drop_finished_layers() {
    older_visits_ = look_at_older_after_ = 0;
    while (!older_.empty()) {
        bool finished = true;
        std::vector<std::pair<Rect, JobRef>> failed;
        std::size_t entries = 0;
        older_.front().visit(whole_, [&](const Rect &piece, const Users &users) {
            entries += 1 + users.readers.size();
            finished = finished && (!users.writer || forgettable(users.writer)) &&
                       std::ranges::all_of(users.readers,
                                           [this](const JobRef &job) { return forgettable(job); });
            if (users.writer && users.writer->failure) {
                failed.emplace_back(piece, users.writer);
            }
        });
        if (!finished) {
            look_at_older_after_ = 2 * entries;
            return;
        }
        older_.erase(older_.begin());
        for (const auto &failure : failed) {
            (older_.empty() ? newest_ : older_.front()).each(failure.first, [&](Users &users) {
                users.writer = users.hides_older ? users.writer : failure.second;
            });
        }
    }
}

Users UserMap::enter_listed_reads(const Rect &written) {
    Users inside;
    for (const ListedRead &read : listed_reads_) {
        if (contains(written, read.rect)) {
            inside.readers.push_back(read.job);
        } else if (!forgettable(read)) {
            newest_.each(read.rect, [&](Users &users) { append(users.readers, read.job); });
        }
    }
    listed_reads_.clear();
    return inside;
}

std::size_t UserMap::size() const {
    std::size_t entries = listed_reads_.size();
    const auto count = [&](const Rect &, const Users &users) {
        entries += 1 + users.readers.size();
    };
    newest_.visit(whole_, count);
    for (const Layer &layer : older_) {
        layer.visit(whole_, count);
    }
    return entries;
}

} // namespace het::core
