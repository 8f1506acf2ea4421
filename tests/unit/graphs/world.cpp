// SPDX-License-Identifier: MIT
#include "unit/graphs/world.hpp"

#include <gtest/gtest.h>

namespace het::test {
namespace {

bool overlap(const Place &a, const Place &b) {
    return a.buffer == b.buffer && a.rect.row < b.rect.row + b.rect.rows &&
           b.rect.row < a.rect.row + a.rect.rows && a.rect.col < b.rect.col + b.rect.cols &&
           b.rect.col < a.rect.col + a.rect.cols;
}

template <class Body> void for_each_element(std::size_t rows, std::size_t cols, Body body) {
    for (std::size_t index = 0; index < rows * cols; ++index) {
        body(index / cols, index % cols);
    }
}

Word mixed(Word old, Word input, Word salt) { return (old * 31) + input + salt; }

/// The sum of an element and its neighbours within the view.
template <class Read>
Word around(std::size_t y, std::size_t x, std::size_t rows, std::size_t cols, Read read) {
    Word total = 0;
    for (std::size_t row = y > 0 ? y - 1 : 0; row < std::min(y + 2, rows); ++row) {
        for (std::size_t col = x > 0 ? x - 1 : 0; col < std::min(x + 2, cols); ++col) {
            total += read(row, col);
        }
    }
    return total;
}

template <class To> void tiny_job(Item /*item*/, Word salt, In<Word> from, To to) {
    if (salt == 0) {
        throw Error(ERANGE, "no salt");
    }
    for_each_element(to.rows(), to.cols(), [&](std::size_t y, std::size_t x) {
        to(y, x) = mixed(To::use == HET_WRITE ? 0 : to(y, x), from(y, x), salt);
    });
}

std::vector<AnyKernel> make_kernels() {
    using From = In<Word>;
    const auto set = [](Item i, Word salt, From from, Out<Word> to) {
        to(i.y, i.x) = mixed(0, from(i.y, i.x), salt);
    };
    const auto mix = [](Item i, Word salt, From from, InOut<Word> to) {
        Word &value = to(i / to.cols(), i % to.cols());
        value = mixed(value, from(i / to.cols(), i % to.cols()), salt);
    };
    const auto blur = [](Item i, Word salt, From from, Out<Word> to) {
        to(i.y, i.x) = mixed(0, around(i.y, i.x, from.rows(), from.cols(), from), salt);
    };
    const auto mirror = [](Item i, Word salt, From from, InOut<Word> to) {
        to(i.y, i.x) = mixed(to(i.y, i.x), from(from.rows() - 1 - i.y, i.x), salt);
    };
    const auto sum = [](Item i, Word salt, From from, Sum<Word> to) {
        to.add(i.x, from(i.y, i.x) + salt);
    };
    const auto most = [](Item i, Word salt, From from, InOut<Word> to) {
        to[i.x] = std::max(to[i.x], from(i.y, i.x) + salt);
    };
    const auto tiny = [](Item i, Word salt, From from, InOut<Word> to) {
        tiny_job(i, salt, from, to);
    };
    const auto stamp = [](Item i, Word salt, From from, Out<Word> to) {
        tiny_job(i, salt, from, to);
    };
    return {cpu_kernel("set", set).untyped(),   cpu_kernel("mix", mix).untyped(),
            cpu_kernel("blur", blur).untyped(), cpu_kernel("mirror", mirror).untyped(),
            cpu_kernel("sum", sum).untyped(),   cpu_kernel("most", most).untyped(),
            cpu_kernel("tiny", tiny).untyped(), cpu_kernel("stamp", stamp).untyped()};
}

bool only_writes(Step::Kind kind) {
    return kind == Step::set || kind == Step::blur || kind == Step::stamp;
}

} // namespace

World::World(Context &context, unsigned seed)
    : context_(context), random_(seed), devices_(context.devices()), kernels_(make_kernels()),
      serial_(2 * used, std::vector<Element>(side * side)) {
    devices_.emplace_back();
    for (std::size_t index = 0; index < serial_.size(); ++index) {
        if (index % 2 == 0) {
            buffers_.emplace_back(context, wrapped_.emplace_back(side * side), side, side);
            refill(index);
        } else {
            buffers_.emplace_back(context, side, side);
        }
    }
}

Place World::draw_place(std::size_t rows, std::size_t cols, std::size_t within) {
    return {draw(used), {draw(within - rows + 1), draw(within - cols + 1), rows, cols}};
}

Step World::draw_step(Step::Kind kind, std::size_t longest, std::size_t within) {
    const std::size_t rows = 1 + draw(longest);
    const std::size_t cols = 1 + draw(longest);
    Step step{kind, draw_place(rows, cols, within), {}, static_cast<Word>(random_()) | 1U};
    do {
        step.to = draw_place(kind == Step::sum || kind == Step::most ? 1 : rows, cols, within);
    } while (overlap(step.from, step.to));
    return step;
}

Step World::draw_step() {
    Step step = draw_step(static_cast<Step::Kind>(draw(kernels_.size())), side / 2, side);
    step.device = devices_[draw(devices_.size())];
    return step;
}

Step World::draw_tiny_step() {
    Step step = draw_step(draw(2) == 0 ? Step::tiny : Step::stamp, 2, 5);
    step.device = draw(2) == 0 ? context_.device("cpu0") : Device();
    return step;
}

View<Word> World::view(const Place &place) const {
    const het_rect &rect = place.rect;
    return buffers_[place.buffer].tile(rect.row, rect.col, rect.rows, rect.cols);
}

Event World::submit(const Step &step) {
    settle(step.from, HET_READ);
    settle(step.to, HET_UPDATE);
    const auto cells = [&](const Place &place, std::uint32_t halo = 0) {
        return view(place).touching(along(HET_Y, 1, halo), along(HET_X, 1, halo));
    };
    const auto run = [&](Range range, const View<Word> &from, const View<Word> &to) {
        return context_.submit(kernels_[step.kind], {.range = range, .device = step.device},
                               step.salt, from, to);
    };
    const Range grid{step.from.rect.cols, step.from.rect.rows};
    switch (step.kind) {
    case Step::set:
        return run(grid, cells(step.from), cells(step.to));
    case Step::mix:
        return run(view(step.to).size(), view(step.from).each(), view(step.to).each());
    case Step::blur:
        return run(grid, cells(step.from, 1), cells(step.to));
    case Step::mirror:
        return run(grid, view(step.from), cells(step.to));
    case Step::sum:
        return run(grid, cells(step.from), view(step.to));
    case Step::most:
        return run(grid, cells(step.from), view(step.to).as(HET_REDUCE_MAX));
    default:
        return run(1, view(step.from), view(step.to));
    }
}

World::Element &World::serial(const Place &place, std::size_t row, std::size_t col) {
    return serial_[place.buffer][((place.rect.row + row) * side) + place.rect.col + col];
}

bool World::spoiled(const Place &place) {
    bool any = false;
    for_each_element(place.rect.rows, place.rect.cols,
                     [&](std::size_t y, std::size_t x) { any |= serial(place, y, x).spoiled; });
    return any;
}

void World::compute(const Step &step) {
    const std::size_t rows = step.from.rect.rows;
    const std::size_t cols = step.from.rect.cols;
    const auto from = [&](std::size_t y, std::size_t x) { return serial(step.from, y, x).value; };
    for_each_element(rows, cols, [&](std::size_t y, std::size_t x) {
        Word &to = serial(step.to, y % step.to.rect.rows, x).value;
        switch (step.kind) {
        case Step::blur:
            to = mixed(0, around(y, x, rows, cols, from), step.salt);
            break;
        case Step::mirror:
            to = mixed(to, from(rows - 1 - y, x), step.salt);
            break;
        case Step::sum:
            to += from(y, x) + step.salt;
            break;
        case Step::most:
            to = std::max(to, from(y, x) + step.salt);
            break;
        default:
            to = mixed(only_writes(step.kind) ? 0 : to, from(y, x), step.salt);
        }
    });
}

int World::apply(const Step &step, bool cancelled) {
    int result = step.salt == 0 ? ERANGE : 0;
    if (cancelled || spoiled(step.from) || (!only_writes(step.kind) && spoiled(step.to))) {
        result = ECANCELED;
    }
    compute(step);
    for_each_element(step.to.rect.rows, step.to.rect.cols, [&](std::size_t y, std::size_t x) {
        serial(step.to, y, x).spoiled = result != 0;
    });
    return result;
}

void World::visit(bool async) {
    const std::size_t rows = 1 + draw(side);
    const Place place = draw_place(rows, 1 + draw(side), side);
    const het_use use = std::array{HET_READ, HET_WRITE, HET_UPDATE}.at(draw(3));
    settle(place, use);
    het_buffer *const handle = buffers_[place.buffer].get();
    if (async) {
        het_event *event = nullptr;
        check(het_buffer_acquire_async(handle, &place.rect, use, &event));
        visits_.push_back({place, use, Event(event)});
    } else {
        finish(place, use, het_buffer_acquire(handle, &place.rect, use));
    }
}

void World::refill(std::size_t index) {
    const Place place{index, {0, 0, side, side}};
    settle(place, HET_WRITE);
    finish(place, HET_WRITE, het_buffer_acquire(buffers_[index].get(), nullptr, HET_WRITE));
}

void World::settle(const Place &place, het_use use) {
    std::erase_if(visits_, [&](const Visit &early) {
        const bool conflicts =
            overlap(early.place, place) && (use != HET_READ || early.use != HET_READ);
        if (conflicts) {
            finish(early.place, early.use, het_event_wait(early.event.get()));
        }
        return conflicts;
    });
}

void World::finish(const Place &place, het_use use, int result) {
    SCOPED_TRACE(testing::Message() << "use " << use << " of buffer " << place.buffer << ", "
                                    << place.rect.rows << " by " << place.rect.cols << " from row "
                                    << place.rect.row << ", column " << place.rect.col);
    ASSERT_EQ(result != 0, use != HET_WRITE && spoiled(place)) << het_last_error();
    if (result != 0) {
        return;
    }
    Word *const host = static_cast<Word *>(het_buffer_data(buffers_[place.buffer].get()));
    std::size_t wrong = 0;
    for_each_element(place.rect.rows, place.rect.cols, [&](std::size_t y, std::size_t x) {
        Word &actual = host[((place.rect.row + y) * side) + place.rect.col + x];
        Element &expected = serial(place, y, x);
        wrong += use != HET_WRITE && actual != expected.value ? 1 : 0;
        if (use != HET_READ) {
            expected = {static_cast<Word>(random_())};
            actual = expected.value;
        }
    });
    EXPECT_EQ(wrong, 0U);
}

void World::expect_serial_result() {
    const auto read = [&](const Place &place) {
        settle(place, HET_UPDATE);
        finish(place, HET_READ,
               het_buffer_acquire(buffers_[place.buffer].get(), &place.rect, HET_READ));
    };
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
        const Place whole{index, {0, 0, side, side}};
        read(whole);
        if (spoiled(whole)) {
            for_each_element(side, side, [&](std::size_t y, std::size_t x) {
                if (!testing::Test::HasFailure()) {
                    read({index, {y, x, 1, 1}});
                }
            });
        }
    }
}

} // namespace het::test
