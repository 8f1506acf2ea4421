// SPDX-License-Identifier: MIT
// Cholesky over MPI ranks, with the tiles dealt out block-cyclically. Every rank runs the same
// serial loops, and submits the jobs that write its own tiles and the messages that it has a part
// in.
#pragma once

#include <het/mpi.hpp>

#include <map>
#include <set>

namespace cholesky {

template <het::Real T> class Distributed {
public:
    /// Keeps this rank's tiles of the n by n matrix `a`.
    Distributed(het::Context &context, het::mpi::Communicator &world, std::span<const T> a,
                std::uint64_t n, std::uint64_t side)
        : context_(context), world_(world), n_(n), side_(side), count_((n + side - 1) / side) {
        MPI_Dims_create(world.size(), 2, grid_.data());
        each_tile([&](Place place) {
            const auto into = mine(place) ? tile(place).write() : std::span<T>();
            for (std::uint64_t row = 0; row < into.size() / extent(place.second); ++row) {
                std::copy_n(&a[(((place.first * side) + row) * n) + (place.second * side)],
                            extent(place.second), &into[row * extent(place.second)]);
            }
        });
    }

    void factor() {
        for (std::uint64_t k = 0; k < count_; ++k) {
            if (prepare({k, k}, {})) {
                het::potrf(context_, tile({k, k}));
            }
            for (auto i = k + 1; i < count_; ++i) {
                if (prepare({i, k}, {{k, k}})) {
                    het::trsm(context_, tile({k, k}), tile({i, k}));
                }
            }
            for (auto j = k + 1; j < count_; ++j) {
                update_column(j, k);
            }
            // A copy of another rank's tile is freed once the jobs that read it are done.
            std::erase_if(tiles_, [&](const auto &entry) { return !mine(entry.first); });
            brought_.clear();
        }
    }

    /// Collects the factor's tiles on rank 0, in `whole`, which only that rank has.
    void gather(const het::View<T> *whole) {
        static const auto copy =
            het::cpu_kernel("place tile", [](het::Item at, het::In<T> from, het::Out<T> to) {
                to(at.y, at.x) = from(at.y, at.x);
            });
        each_tile([&](Place place) {
            const auto [i, j] = place;
            if (whole == nullptr) {
                if (mine(place)) {
                    world_.send(tile(place), 0);
                }
                return;
            }
            const auto target = whole->tile(i * side_, j * side_, extent(i), extent(j));
            if (mine(place)) {
                context_.submit(copy, {.range = {extent(j), extent(i)}}, tile(place), target);
            } else {
                world_.receive(target, owner(place));
            }
        });
    }

private:
    using Place = std::pair<std::uint64_t, std::uint64_t>;

    template <class Visit> void each_tile(const Visit &visit) const {
        for (std::uint64_t j = 0; j < count_; ++j) {
            for (auto i = j; i < count_; ++i) {
                visit({i, j});
            }
        }
    }

    [[nodiscard]] std::uint64_t extent(std::uint64_t i) const {
        return std::min(side_, n_ - (i * side_));
    }
    [[nodiscard]] int owner(Place place) const {
        return static_cast<int>((place.first % grid_[0] * grid_[1]) + (place.second % grid_[1]));
    }
    [[nodiscard]] bool mine(Place place) const { return owner(place) == world_.rank(); }

    het::Buffer<T> &tile(Place place) {
        return tiles_.try_emplace(place, context_, extent(place.first), extent(place.second))
            .first->second;
    }

    /// Gets the inputs of a job to the owner of its output, and returns whether that is this rank.
    bool prepare(Place output, std::initializer_list<Place> inputs) {
        for (const Place &input : inputs) {
            if (owner(input) == owner(output) || !brought_.emplace(input, owner(output)).second) {
                continue;
            }
            if (mine(input)) {
                world_.send(tile(input), owner(output));
            } else if (mine(output)) {
                world_.receive(tile(input), owner(input));
            }
        }
        return mine(output);
    }

    void update_column(std::uint64_t j, std::uint64_t k) {
        if (prepare({j, j}, {{j, k}})) {
            het::syrk(context_, tile({j, k}), tile({j, j}));
        }
        for (auto i = j + 1; i < count_; ++i) {
            if (prepare({i, j}, {{i, k}, {j, k}})) {
                het::gemm(context_, tile({i, k}), tile({j, k}), tile({i, j}),
                          {.alpha = -1, .beta = 1, .trans_b = true});
            }
        }
    }

    het::Context &context_;
    het::mpi::Communicator &world_;
    std::uint64_t n_, side_, count_;
    std::array<int, 2> grid_{};
    std::map<Place, het::Buffer<T>> tiles_;
    std::set<std::pair<Place, int>> brought_; ///< in this round, to that rank
};

} // namespace cholesky
