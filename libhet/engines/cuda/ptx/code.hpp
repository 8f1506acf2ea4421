// SPDX-License-Identifier: MIT
// As much of a PTX function as it takes to count what it does.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

namespace het::core::cuda::ptx {

/// The text is beyond what this reader understands or is willing to spend on it.
struct Unreadable : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// What is known of a register's contents.
struct Value {
    std::uint64_t bits = 0;
    bool known = false;
    bool varying = false; ///< depends on the work-item or on loaded data
    bool on_chip = false; ///< as an address, it is not in global memory
};

/// Where a Value is kept. Registers, constants, symbols and inputs all have one.
using Slot = std::uint32_t;

struct Number {
    std::uint8_t bits = 64;
    bool is_signed = false;
    bool is_float = false;
};

enum class Op : std::uint8_t {
    unknown, ///< the result isn't worked out
    copy,
    convert,
    add,
    subtract,
    multiply, ///< and add a third source, if there is one
    divide,
    remainder,
    negate,
    absolute,
    minimum,
    maximum,
    bit_and,
    bit_or,
    bit_xor,
    bit_not,
    shift_left,
    shift_right,
    bit_field,
    select,
    compare,
    load,
    store,
    atomic,
    barrier,
    hidden, ///< does work that isn't counted, as a call does
};

enum class Space : std::uint8_t { generic, global, on_chip };
enum class Product : std::uint8_t { low, high, wide };

/// The outcomes for which a comparison is true.
struct Relation {
    bool less = false, equal = false, greater = false;
};

struct Guard {
    Slot slot = 0;
    bool negated = false;
};

struct Instruction {
    Op op = Op::unknown;
    Number type, source_type; ///< they differ only in a conversion
    Space space = Space::generic;
    Product product = Product::low;
    Relation relation;
    bool float64 = false;
    bool ends_loop = false; ///< a comparison that decides whether a loop is left
    unsigned flops = 0, bytes = 0;
    std::optional<Guard> guard;
    std::vector<Slot> results, sources; ///< an address is the first source
};

struct Block {
    std::vector<Instruction> instructions;
    /// With a `choice`, its value indexes these; a predicate is 0 or 1. The number of blocks stands
    /// for the function's end.
    std::vector<std::size_t> next;
    std::optional<Slot> choice;

    std::size_t loop_end = 0; ///< if this block heads a loop: the first block after the loop
    /// The blocks whose running this one's choice decides.
    std::size_t decides_from = 0, decides_to = 0;
};

/// A slot that the launch fills.
struct Input {
    enum class Kind : std::uint8_t { parameter, thread, threads, block, blocks };

    Slot slot = 0;
    Kind kind = Kind::parameter;
    std::size_t index = 0;  ///< of the parameter or the dimension
    std::size_t offset = 0; ///< in the parameter's bytes
};

struct Function {
    std::vector<Block> blocks;
    std::vector<Value> slots; ///< as they start
    std::vector<Input> inputs;
    /// Slots that are written in more than one place, so that each path has its own contents.
    std::vector<Slot> carried;
};

} // namespace het::core::cuda::ptx
