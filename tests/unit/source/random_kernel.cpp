// SPDX-License-Identifier: MIT
#include "unit/source/random_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

namespace het::test {
namespace {

using Jump = Machine::Jump;

/// Its type is int, but for an index, which may be wider.
struct Expression {
    std::string text;
    std::function<std::int64_t(Machine &)> value;
};

struct Statement {
    std::string text;
    std::function<void(Machine &)> run;
};

using Operation = std::int64_t (*)(std::int64_t, std::int64_t);

Expression number(int value) {
    return {fmt::format("({})", value), [value](Machine &) { return value; }};
}

Expression variable(unsigned index) {
    return {fmt::format("v{}", index),
            [index](Machine &machine) { return machine.variables.at(index); }};
}

Expression apply(const char *format, Operation operation, const Expression &a,
                 const Expression &b) {
    return {fmt::format(fmt::runtime(format), a.text, b.text), [=](Machine &machine) {
                const std::int64_t left = a.value(machine);
                const std::int64_t result = operation(left, b.value(machine));
                machine.overflowed |= result != static_cast<int>(result);
                return static_cast<int>(result);
            }};
}

Expression operator+(const Expression &a, const Expression &b) {
    return apply("({} + {})", [](auto x, auto y) { return x + y; }, a, b);
}
Expression operator*(const Expression &a, const Expression &b) {
    return apply("({} * {})", [](auto x, auto y) { return x * y; }, a, b);
}
Expression less(const Expression &a, const Expression &b) {
    return apply("({} < {})", [](auto x, auto y) -> std::int64_t { return x < y; }, a, b);
}

constexpr std::int64_t bits(std::int64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::int64_t wrapped(std::uint64_t value) { return static_cast<int>(value); }

struct Operator {
    const char *format;
    Operation operation;
};

// A division by zero is one by one.
constexpr std::array<Operator, 17> operators{{
    {"({} + {})", [](auto x, auto y) { return x + y; }},
    {"({} - {})", [](auto x, auto y) { return x - y; }},
    {"({} * {})", [](auto x, auto y) { return x * y; }},
    {"({} / {})", [](auto x, auto y) { return y == 0 ? x : x / y; }},
    {"({} % {})", [](auto x, auto y) { return y == 0 ? 0 : x % y; }},
    {"(int)((uint){} / (uint){})",
     [](auto x, auto y) { return y == 0 ? x : wrapped(bits(x) / bits(y)); }},
    {"(int)((uint){} % (uint){})",
     [](auto x, auto y) { return y == 0 ? 0 : wrapped(bits(x) % bits(y)); }},
    {"(int)((uint){} * 0x9e3779b9u + (uint){})",
     [](auto x, auto y) { return wrapped((bits(x) * 0x9e3779b9UL) + y); }},
    {"({} >> {})", [](auto x, auto y) { return x >> (y & 31); }},
    {"(int)((uint){} << {})", [](auto x, auto y) { return wrapped(bits(x) << (y & 31)); }},
    {"({} & {})", [](auto x, auto y) { return x & y; }},
    {"({} | {})", [](auto x, auto y) { return x | y; }},
    {"({} ^ {})", [](auto x, auto y) { return x ^ y; }},
    {"min({}, {})", [](auto x, auto y) { return std::min(x, y); }},
    {"max({}, {})", [](auto x, auto y) { return std::max(x, y); }},
    {"(int)(uchar)({} + {})", [](auto x, auto y) { return (x + y) & 255; }},
    {"(int)(char)({} - {})",
     [](auto x, auto y) -> std::int64_t { return static_cast<std::int8_t>(x - y); }},
}};

constexpr std::array<Operator, 6> comparisons{{
    {"({} < {})", [](auto x, auto y) -> std::int64_t { return x < y; }},
    {"({} >= {})", [](auto x, auto y) -> std::int64_t { return x >= y; }},
    {"({} <= {})", [](auto x, auto y) -> std::int64_t { return x <= y; }},
    {"({} == {})", [](auto x, auto y) -> std::int64_t { return x == y; }},
    {"({} != {})", [](auto x, auto y) -> std::int64_t { return x != y; }},
    {"((uint){} < (uint){})", [](auto x, auto y) -> std::int64_t { return bits(x) < bits(y); }},
}};

Statement sequence(const std::vector<Statement> &parts) {
    std::string text;
    for (const Statement &part : parts) {
        text += part.text;
    }
    return {text, [parts](Machine &machine) {
                for (auto part = parts.begin(); part != parts.end() && machine.jump == Jump::none;
                     ++part) {
                    part->run(machine);
                }
            }};
}

Statement assign(unsigned index, const Expression &value, const char *type = "") {
    return {fmt::format("{}v{} = {};\n", type, index, value.text), [=](Machine &machine) {
                machine.variables.at(index) = static_cast<int>(value.value(machine));
            }};
}

Statement branch(const Expression &condition, const Statement &taken,
                 const Statement &otherwise = sequence({})) {
    return {
        fmt::format("if ({}) {{\n{}}} else {{\n{}}}\n", condition.text, taken.text, otherwise.text),
        [=](Machine &machine) {
            (condition.value(machine) != 0 ? taken : otherwise).run(machine);
        }};
}

Statement jump(const char *word, Jump kind) {
    return {fmt::format("{};\n", word), [kind](Machine &machine) { machine.jump = kind; }};
}

int *reach(Machine &machine, const Machine::Access &access) {
    int *const element = machine.jump == Jump::out_of_kernel ? nullptr : machine.reach(access);
    machine.jump = element == nullptr ? Jump::out_of_kernel : machine.jump;
    return element;
}

/// v0 and v1 are the global ids, and v2 gathers what the work-item reads.
class Generator {
public:
    explicit Generator(unsigned seed)
        : random_(seed), dims(1 + below(2)), uses_groups_(below(4) == 0) {}

    Statement kernel() {
        std::vector<Statement> parts;
        for (unsigned dim = 0; dim < 2; ++dim) {
            const char *const id =
                uses_groups_ ? "get_group_id({0}) * get_local_size({0}) + get_local_id({0})"
                             : "get_global_id({0})";
            parts.push_back(assign(dim,
                                   {fmt::format(fmt::runtime(id), dim),
                                    [dim](Machine &machine) { return machine.id.at(dim); }},
                                   "int "));
        }
        parts.push_back(assign(sum, number(1), "uint "));
        if (below(2) == 0) {
            parts.push_back(branch(less(variable(0), scalar()), sequence({}),
                                   jump("return", Jump::out_of_kernel)));
        }
        parts.push_back(block(0));
        parts.push_back(store(own_place()));
        return sequence(parts);
    }

private:
    static constexpr unsigned sum = 2;

    std::mt19937 random_;

public:
    const unsigned dims;

private:
    unsigned below(unsigned limit) { return random_() % limit; }
    Expression small() { return number(static_cast<int>(below(7)) - 2); }

    Expression scalar(unsigned index = 3) {
        index = index < 3 ? index : below(2);
        return {std::string(1, "nmw"[index]),
                [index](Machine &machine) { return machine.scalars.at(index); }};
    }

    Expression any_variable() {
        const unsigned index = below(variables_ - 1);
        return variable(index < sum ? index % dims : index + 1);
    }

    Expression leaf() {
        const unsigned choice = below(8);
        if (choice == 0 && uses_groups_) {
            return {"(int)get_local_id(0)",
                    [](Machine &machine) { return machine.id[0] % machine.group_size[0]; }};
        }
        if (choice < 4) {
            return any_variable();
        }
        return choice < 6 ? small() : scalar();
    }

    static Expression element(Machine::Array array, const Expression &index) {
        return {fmt::format("{}[{}]", std::array{"x", "table", "y"}.at(array), index.text),
                [=](Machine &machine) {
                    const int *const found = reach(machine, {array, index.value(machine), false});
                    return found != nullptr ? *found : 0;
                }};
    }

    Expression expression(unsigned depth = 2) {
        const unsigned choice = depth == 0 ? 0 : below(12);
        if (choice < 3) {
            return leaf();
        }
        if (choice == 3) {
            return element(Machine::table, variable(0));
        }
        const Expression a = expression(depth - 1);
        const Expression b = expression(below(depth));
        if (choice == 4) {
            const Expression test = condition();
            return {fmt::format("({} ? {} : {})", test.text, a.text, b.text),
                    [=](Machine &machine) {
                        return (test.value(machine) != 0 ? a : b).value(machine);
                    }};
        }
        const auto [format, operation] = operators.at(below(choice < 7 ? 3 : operators.size()));
        return apply(format, operation, a, b);
    }

    Expression condition() {
        const auto [format, operation] = comparisons.at(below(comparisons.size()));
        const Expression left = below(2) == 0 ? any_variable() : expression(1);
        Expression first = apply(format, operation, left, leaf());
        if (below(4) != 0) {
            return first;
        }
        const bool both = below(2) == 0;
        const Expression second = condition();
        return {fmt::format("({} {} {})", first.text, both ? "&&" : "||", second.text),
                [=](Machine &machine) {
                    return (first.value(machine) != 0) == both ? second.value(machine)
                                                               : static_cast<int>(!both);
                }};
    }

    Expression own_place() {
        if (dims == 2) {
            return (variable(1) * scalar(2)) + variable(0);
        }
        return below(4) == 0 ? variable(0) * number(2) : variable(0);
    }

    Expression index() {
        const unsigned choice = below(8);
        const Expression base = choice == 0 ? any_variable() * scalar(2) : own_place();
        Expression place = base;
        if (choice < 5) {
            place = choice < 3 ? base + leaf() : expression();
        }
        if (below(3) == 0) {
            const Expression positive =
                apply(operators[14].format, operators[14].operation, place, number(0));
            place = apply(operators[13].format, operators[13].operation, positive, scalar());
        }
        if (below(4) != 0) {
            return place;
        }
        return {"(uint)" + place.text,
                [place](Machine &machine) { return bits(place.value(machine)); }};
    }

    static Statement store(const Expression &place) {
        return {fmt::format("y[{}] = v{};\n", place.text, sum), [place](Machine &machine) {
                    if (int *const found =
                            reach(machine, {Machine::y, place.value(machine), true})) {
                        *found = machine.variables[sum];
                    }
                }};
    }

    static Statement gather(const Expression &value) {
        return assign(sum,
                      {fmt::format("v{} * 3 + {}", sum, value.text), [value](Machine &machine) {
                           return (bits(machine.variables[sum]) * 3) + value.value(machine);
                       }});
    }

    /// Usually under a test that keeps it in a small range.
    Statement read() {
        const Expression place = index();
        const Statement access = gather(element(below(8) == 0 ? Machine::y : Machine::x, place));
        const auto [format, operation] = comparisons.back();
        return below(2) == 0 ? access
                             : branch(apply(format, operation,
                                            {place.text,
                                             [place](Machine &machine) {
                                                 return wrapped(place.value(machine));
                                             }},
                                            scalar()),
                                      access);
    }

    Statement use_private_array() {
        const Expression to = expression(1);
        const Expression from = expression(1);
        return sequence({{fmt::format("own[{} & 7] = v{};\n", to.text, sum),
                          [to](Machine &machine) {
                              machine.own.at(to.value(machine) & 7) = machine.variables[sum];
                          }},
                         gather({fmt::format("own[{} & 7]", from.text), [from](Machine &machine) {
                                     return machine.own.at(from.value(machine) & 7);
                                 }})});
    }

    Statement loop(unsigned depth) {
        const auto limited = [](const Expression &value) {
            return apply(
                "clamp({}, -3, {})",
                [](auto x, auto y) { return std::clamp<std::int64_t>(x, -3, y); }, value,
                number(40));
        };
        const Expression limit = below(2) == 0 ? scalar() : limited(expression(1));
        Expression first = below(2) == 0 ? number(0) : limited(leaf());
        const unsigned counter = variables_++;
        const Expression now = variable(counter);
        Expression test = less(now, limit);
        Expression next = now + number(1 + static_cast<int>(below(3)));
        const unsigned kind = below(7);
        if (kind == 0) {
            test = less(first, now);
            first = limit;
            next = now + number(-1);
        } else if (kind == 1) {
            first = number(1);
            next = now * number(2);
        } else if (kind == 2) {
            first = limit;
            test = less(number(0), now);
            next = apply(operators[8].format, operators[8].operation, now, number(1));
        } else if (kind == 3) {
            first = number(0);
            test = apply(comparisons[4].format, comparisons[4].operation, now, scalar());
            next = now + number(1);
        }
        const bool tests_first = kind != 4;
        counters_ |= 1U << counter;
        ++loops_;
        const Statement body = block(depth + 1);
        --loops_;
        counters_ &= ~(1U << counter);
        --variables_;
        const std::string text =
            tests_first
                ? fmt::format("for (int v{0} = {1}; {2}; v{0} = {3}) {{\n{4}}}\n", counter,
                              first.text, test.text, next.text, body.text)
                : fmt::format("{{ int v{0} = {1}; do {{\n{4}}} while (v{0} = {3}, {2}); }}\n",
                              counter, first.text, test.text, next.text, body.text);
        return {text, [=](Machine &machine) {
                    constexpr int most_iterations = 1000;
                    machine.variables.at(counter) = static_cast<int>(first.value(machine));
                    for (int count = 0;
                         ((count == 0 && !tests_first) || test.value(machine) != 0) &&
                         machine.jump == Jump::none;
                         ++count) {
                        body.run(machine);
                        machine.overflowed |= count == most_iterations;
                        if (machine.jump >= Jump::out_of_loop || machine.overflowed) {
                            machine.jump =
                                machine.jump == Jump::out_of_loop ? Jump::none : machine.jump;
                            return;
                        }
                        machine.jump = Jump::none;
                        machine.variables.at(counter) = static_cast<int>(next.value(machine));
                    }
                }};
    }

    Statement statement(unsigned depth) {
        const unsigned choice = below(depth < 3 ? 16 : 10);
        if (const unsigned target = sum + 1 + below(2);
            choice < 3 && target < variables_ && (counters_ >> target & 1U) == 0) {
            return assign(target, below(2) == 0 ? expression() : variable(target) + small());
        }
        if (choice < 7) {
            return read();
        }
        if (choice == 7) {
            return below(2) == 0 ? use_private_array() : store(index());
        }
        if (choice < 10) {
            const unsigned kind = loops_ != 0 ? below(3) : 2;
            return branch(condition(), jump(std::array{"continue", "break", "return"}.at(kind),
                                            static_cast<Jump>(kind + 1)));
        }
        if (choice < 13) {
            const Expression test = condition();
            const Statement taken = block(depth + 1);
            return branch(test, taken, below(2) == 0 ? block(depth + 1) : sequence({}));
        }
        return loop(depth);
    }

    Statement block(unsigned depth) {
        const unsigned outer = variables_;
        std::vector<Statement> parts;
        for (unsigned count = below(3); count-- > 0 && variables_ < 10;) {
            const Expression value = expression();
            parts.push_back(assign(variables_++, value, "int "));
        }
        for (unsigned count = 1 + below(depth == 0 ? 4 : 2); count-- > 0;) {
            parts.push_back(statement(depth));
        }
        variables_ = outer;
        return sequence(parts);
    }

    bool uses_groups_;
    unsigned variables_ = 3;
    unsigned counters_ = 0; ///< a bit for each variable that only its loop may change
    unsigned loops_ = 0;
};

} // namespace

RandomKernel::RandomKernel(unsigned seed) {
    Generator generator(seed);
    const Statement body = generator.kernel();
    dims = generator.dims;
    source = "kernel void k(int n, int m, int w, global const KEPT int *x, global const KEPT int "
             "*table, global KEPT int *y) {\n"
             "int own[8] = {0};\n" +
             body.text + "}\n";
    run = body.run;
}

} // namespace het::test
