// SPDX-License-Identifier: MIT
#pragma once

#include "base/region_map.hpp"
#include "graph/job.hpp"

#include <memory>
#include <vector>

namespace het::core {

/// The jobs that a new user of some elements may have to follow.
struct Users {
    JobRef writer;
    std::vector<JobRef> readers; ///< since the writer
    bool hides_older = false;    ///< the elements were written after the older layers were made

    friend bool operator==(const Users &, const Users &) = default;
};

/// The users of a buffer's elements, in memory that is in proportion to its unfinished jobs. A
/// failed writer stays until it is overwritten. The context's lock protects it.
///
/// In one RegionMap, n overlapping reads, or n columns across n rows, would make n * n cells. So a
/// long run of reads is only listed until the next write, and a write across many bands starts a
/// new map, which lies over the older ones until their jobs have finished.
class UserMap {
public:
    UserMap(std::uint64_t rows, std::uint64_t cols)
        : whole_{0, 0, rows, cols}, newest_(rows, cols) {}

    /// Keeps finished jobs from now on, for a trace that shows the dependencies on them.
    void keep_history() { keeps_history_ = true; }

    /// Calls `see(piece, users)` for the users that hold the latest writer of each piece of `rect`.
    template <class See> void visit_writers(const Rect &rect, const See &see) {
        newest_.visit(rect, [&](const Rect &piece, const Users &users) {
            if (older_.empty() || users.hides_older) {
                see(piece, users);
            }
        });
        visit_older(rect, [&](const Rect &piece, const Users &users, bool has_writer) {
            if (has_writer) {
                see(piece, users);
            }
        });
    }

    /// Calls `follow(users)` for the writers of `rect`, and enters the job that `self()` gives.
    template <class Follow, class Self>
    void add_reader(const Rect &rect, const Follow &follow, const Self &self) {
        forget_finished();
        if (++reads_since_write_ > reads_entered_at_once || !older_.empty()) {
            visit_writers(rect, [&](const Rect &, const Users &users) { follow(users); });
            append(listed_reads_, {rect, self()});
            return;
        }
        newest_.each(rect, [&](Users &users) {
            follow(users);
            append(users.readers, self());
        });
    }

    /// The same for all users of `rect`. Unless it `replaces` the writers, the job is only entered
    /// as a reader that follows all others.
    template <class Follow, class Self>
    void add_writer(const Rect &rect, bool replaces, const Follow &follow, const Self &self) {
        forget_finished();
        reads_since_write_ = 0;
        if (!listed_reads_.empty()) {
            follow(enter_listed_reads(rect));
        }
        if (rect.rows > most_bands_cut && rect.cols < whole_.cols &&
            newest_.spans_more_bands(rect, most_bands_cut)) {
            older_.push_back(std::exchange(newest_, {whole_.rows, whole_.cols}));
        }
        visit_older(rect, [&](const Rect &, const Users &users, bool) { follow(users); });
        const auto enter = [&](Users &users) {
            follow(users);
            users.readers.clear();
            if (replaces) {
                users.writer = self();
                users.hides_older = !older_.empty();
            } else {
                users.readers.push_back(self());
            }
        };
        if (newest_.each(rect, enter) > 1) {
            newest_.update(rect, [](Users &) {});
        }
    }

    /// Its cells and its references to readers.
    [[nodiscard]] std::size_t size() const;

private:
    using Layer = RegionMap<Users>;

    struct ListedRead {
        Rect rect;
        JobRef job;
    };

    static constexpr std::uint64_t reads_entered_at_once = 16;
    static constexpr std::size_t most_bands_cut = 32;

    /// Calls `see(piece, users, has_writer)` for what no newer layer hides.
    template <class See> void visit_older(const Rect &rect, const See &see) {
        if (older_.empty()) {
            return;
        }
        std::vector<Rect> open{rect};
        std::vector<Rect> next;
        for (std::size_t depth = older_.size() + 1; depth-- > 0 && !open.empty();
             open = std::exchange(next, {})) {
            const bool is_older = depth < older_.size();
            for (const Rect &part : open) {
                (is_older ? older_[depth] : newest_)
                    .visit(part, [&](const Rect &piece, const Users &users) {
                        const bool last = depth == 0 || users.hides_older;
                        if (is_older) {
                            ++older_visits_;
                            see(piece, users, last);
                        }
                        if (!last) {
                            next.push_back(piece);
                        }
                    });
            }
        }
    }

    [[nodiscard]] bool forgettable(const JobRef &job) const {
        return job->finished() && !keeps_history_;
    }
    [[nodiscard]] bool forgettable(const ListedRead &read) const { return forgettable(read.job); }

    template <class Reader> void append(std::vector<Reader> &readers, Reader reader) const {
        if (readers.size() == readers.capacity()) {
            std::erase_if(readers, [this](const Reader &each) { return forgettable(each); });
            readers.reserve(readers.size() * 2);
        }
        readers.push_back(std::move(reader));
    }

    void forget_finished() {
        if (newest_.pruning_due()) {
            prune_newest();
        }
        if (older_visits_ > look_at_older_after_) {
            drop_finished_layers();
        }
    }
    void prune_newest();
    void drop_finished_layers();
    /// Returns those that lie inside `written`, which needn't be entered.
    Users enter_listed_reads(const Rect &written);

    Rect whole_;
    Layer newest_;
    std::vector<Layer> older_; ///< the oldest first
    std::vector<ListedRead> listed_reads_;
    std::uint64_t reads_since_write_ = 0;
    std::size_t older_visits_ = 0;
    std::size_t look_at_older_after_ = 0;
    bool keeps_history_ = false;
};

} // namespace het::core
