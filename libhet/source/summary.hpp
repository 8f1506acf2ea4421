// SPDX-License-Identifier: MIT
// A kernel's access summary: the integer expressions that decide which memory it touches, and the
// conditions under which it does. het-compile writes it, and analysis/ evaluates it for a job.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace het::core::source {

using NodeId = std::uint32_t;
using RegionId = std::uint32_t;
/// A parameter's index, or the number of parameters plus an index into Summary::arrays.
using ObjectId = std::uint32_t;
inline constexpr std::uint32_t none = UINT32_MAX;

/// The operations that have operands mean what LLVM's instructions of those names do.
enum class Operation : std::uint8_t {
    unknown, ///< such as a value that is loaded from memory
    constant,
    scalar, ///< `value` is an index into Summary::scalars
    // For these five, `value` is the dimension.
    global_id,
    group_id,
    local_id,
    global_size,
    local_size,
    work_dim,
    add,
    sub,
    mul,
    udiv,
    sdiv,
    urem,
    srem,
    shl,
    lshr,
    ashr,
    bit_and,
    bit_or,
    bit_xor,
    zext,
    sext,
    trunc,
    eq,
    ne,
    ult,
    ule,
    slt,
    sle,
    select,
    merge,      ///< `value` is an index into Summary::merges
    recurrence, ///< a loop's variable: its first value, and its value in the next iteration
};

/// An integer of at most 64 bits. A pointer is its offset in bytes from the start of its object.
struct Node {
    Operation operation = Operation::unknown;
    std::uint8_t bits = 64;
    bool no_signed_wrap = false; ///< the optimiser assumes that it doesn't overflow
    std::array<NodeId, 3> operands{none, none, none};
    std::int64_t value = 0;

    auto fields() { return std::tie(operation, bits, no_signed_wrap, operands, value); }
};

/// The bytes of a scalar argument that a node reads.
struct ScalarField {
    std::uint32_t param, offset, size;
};

/// A value that depends on the path that control has taken: a phi node outside a loop's header.
struct Merge {
    struct Alternative {
        RegionId edge; ///< `region` or one below it
        NodeId value;
    };

    RegionId region = 0;
    std::vector<Alternative> alternatives;
    std::vector<NodeId> inputs; ///< what the alternatives use from before the paths part

    auto fields() { return std::tie(region, alternatives, inputs); }
};

struct Loop {
    RegionId back_edge = 0;
    /// Its one exit is the test at its head, and its body is the region after that test.
    bool tested_first = false;
    std::vector<NodeId> recurrences;

    auto fields() { return std::tie(back_edge, tested_first, recurrences); }
};

struct OperationCounts {
    std::uint32_t arithmetic = 0;
    std::uint32_t bytes = 0; ///< of global memory
    std::uint32_t barriers = 0;
    std::uint32_t atomics = 0;
};

/// Basic blocks that run under the same known conditions. Regions form the dominator tree, and
/// region 0 is its root.
struct Region {
    RegionId parent = none;
    NodeId condition = none; ///< it is `truth` here, and in all regions below
    bool truth = true;
    /// Whether the region runs whenever its parent does, or does so when its condition holds.
    enum class Reached : std::uint8_t { always, by_condition, maybe } reached = Reached::always;
    std::uint32_t loop = none; ///< the loop whose header it starts with
    std::uint32_t loop_depth = 0;
    OperationCounts counts;
    std::vector<RegionId> children;
    std::vector<std::uint32_t> accesses;

    auto fields() {
        return std::tie(parent, condition, truth, reached, loop, loop_depth, counts, children,
                        accesses);
    }
};

/// The last five are atomic updates whose result the kernel doesn't use.
enum class AccessKind : std::uint8_t {
    read,
    write,
    update,
    sum,
    min,
    max,
    unsigned_min,
    unsigned_max
};

struct Access {
    std::vector<ObjectId> objects; ///< it is to one of these
    NodeId offset = none;
    std::uint32_t size = 0;
    std::uint32_t alignment = 1; ///< that the code assumes
    AccessKind kind = AccessKind::read;
    bool always = false; ///< it runs whenever its region does

    auto fields() { return std::tie(objects, offset, size, alignment, kind, always); }
};

/// A private, local or constant variable that is indexed.
struct Array {
    std::string name;
    std::uint64_t bytes = 0;
    std::uint32_t element_size = 1;
    bool constant = false;

    auto fields() { return std::tie(name, bytes, element_size, constant); }
};

/// Every Array starts at a multiple of this. No device needs more for any access.
inline constexpr std::uint32_t widest_alignment = 16;

struct Summary {
    std::vector<Node> nodes;
    std::vector<ScalarField> scalars;
    std::vector<Merge> merges;
    std::vector<Loop> loops;
    std::vector<Region> regions;
    std::vector<Access> accesses; ///< in the order of the kernel's instructions
    std::vector<Array> arrays;

    auto fields() { return std::tie(nodes, scalars, merges, loops, regions, accesses, arrays); }
};

} // namespace het::core::source
