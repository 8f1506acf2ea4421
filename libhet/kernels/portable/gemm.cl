// SPDX-License-Identifier: MIT
// c = alpha a b' + beta c, where a is m x k and b is n x k, each with a step for either index.
//
// A group makes a TILE x TILE square of c. Its 16 x 16 work-items each keep EDGE x EDGE sums in
// registers, in runs of four, so that a GPU reads local memory 16 bytes at a time. While one slab
// of DEPTH cells along k is multiplied, the next is already on its way into registers.

#define EDGE (TILE / 16)
#define LOADS 4
#define DEPTH (GROUP * LOADS / TILE)
#define PLACE(item, i) ((i) / 4 * 64 + (item) * 4 + (i) % 4)

#ifdef BYTES
// A cell holds four consecutive elements. Unsigned sums wrap.
typedef uint Cell;
#define PER_CELL 4
#define LANE(cell, i) ((int)((cell) << (24 - 8 * (i))) >> 24)

#ifdef PACKED_DOT
__attribute__((overloadable)) int dot_4x8packed_ss_int(uint a, uint b);
#endif

static Cell product(Cell a, Cell b) {
#ifdef PACKED_DOT
    return dot_4x8packed_ss_int(a, b);
#else
    return LANE(a, 0) * LANE(b, 0) + LANE(a, 1) * LANE(b, 1) + LANE(a, 2) * LANE(b, 2) +
           LANE(a, 3) * LANE(b, 3);
#endif
}

static Cell read_cell(global const T *from, ulong step, long left) {
    if (step == 1 && left >= PER_CELL && (size_t)from % PER_CELL == 0) {
        return *(global const Cell *)from;
    }
    Cell cell = 0;
#pragma unroll
    for (int i = 0; i < PER_CELL; ++i) {
        cell |= i < left ? (Cell)(uchar)from[i * step] << 8 * i : 0;
    }
    return cell;
}
#else
#define PER_CELL 1
#define product(a, b) ((a) * (b))
#define read_cell(from, step, left) widen(from)
#if defined(FLOAT16) || defined(BFLOAT16)
#define HALVES
typedef float Cell;
#else
typedef T Cell;
#define widen(from) (*(from))
#endif
#endif

#ifdef FLOAT16
#define widen(from) vload_half(0, (global const half *)(from))
#define store_rounded(value, to) vstore_half_rte(value, 0, (global half *)(to))
#elif defined(BFLOAT16)
#define widen(from) as_float((uint)*(from) << 16)
static void store_rounded(float value, global T *to) {
    const uint word = as_uint(value);
    *to = (isnan(value) ? word | 0x400000 : word + 0x7FFF + (word >> 16 & 1)) >> 16;
}
#endif

#ifdef HALVES
typedef T Result;
#else
typedef Cell Result;
#endif

/// Sets an element of c to `value` plus beta times itself. With `narrow`, c holds T, and else Cell.
static void update(global Result *c, ulong index, Cell value, Cell beta, int narrow) {
#ifdef HALVES
    if (narrow) {
        store_rounded(beta == 0 ? value : value + beta * widen(c + index), c + index);
        return;
    }
#endif
    global Cell *to = (global Cell *)c + index;
    *to = beta == 0 ? value : value + beta * *to;
}

// Which cells of a slab a work-item loads: neighbours take neighbouring addresses.
static uint line_of(ulong k_step, int load) {
    const uint index = get_local_id(0) + load * GROUP;
    return k_step == 1 ? index / DEPTH : index % TILE;
}

static uint depth_of(ulong k_step, int load) {
    const uint index = get_local_id(0) + load * GROUP;
    return k_step == 1 ? index % DEPTH : index / TILE;
}

/// Zero past the `lines` and the `left` elements along k that remain from `corner`.
static Cell fetch(global const T *corner, ulong step, ulong k_step, long lines, long left,
                  int load) {
    const uint line = line_of(k_step, load), k = depth_of(k_step, load) * PER_CELL;
    return line < lines && k < left ? read_cell(corner + line * step + k * k_step, k_step, left - k)
                                    : 0;
}

/// With `lower`, only the lower triangle of c is touched. The groups go on to further matrices,
/// which are so many elements apart as the `_next_matrix` steps say.
kernel void gemm(long m, long n, long k, global const T *a, ulong a_step, ulong a_k_step,
                 global const T *b, ulong b_step, ulong b_k_step, global Result *c, ulong c_pitch,
                 Cell alpha, Cell beta, int lower, ulong a_next_matrix, ulong b_next_matrix,
                 ulong c_next_matrix, int narrow) {
    local Cell a_slab[DEPTH][TILE + 4] __attribute__((aligned(16)));
    local Cell b_slab[DEPTH][TILE + 4] __attribute__((aligned(16)));
    const uint x = get_local_id(0) % 16, y = get_local_id(0) / 16;
    const long tiles_across = (n + TILE - 1) / TILE;
    const long tiles = (m + TILE - 1) / TILE * tiles_across;
    const ulong matrix = get_group_id(0) / tiles;
    const long row0 = get_group_id(0) % tiles / tiles_across * TILE;
    const long col0 = get_group_id(0) % tiles_across * TILE;
    global const T *a_corner = a + matrix * a_next_matrix + row0 * a_step;
    global const T *b_corner = b + matrix * b_next_matrix + col0 * b_step;
    long left = lower && col0 > row0 ? 0 : k;

    Cell sums[EDGE][EDGE] = {{0}};
    Cell a_next[LOADS], b_next[LOADS];
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
        a_next[load] = fetch(a_corner, a_step, a_k_step, m - row0, left, load);
        b_next[load] = fetch(b_corner, b_step, b_k_step, n - col0, left, load);
    }
    do {
#pragma unroll
        for (int load = 0; load < LOADS; ++load) {
            a_slab[depth_of(a_k_step, load)][line_of(a_k_step, load)] = a_next[load];
            b_slab[depth_of(b_k_step, load)][line_of(b_k_step, load)] = b_next[load];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        left -= DEPTH * PER_CELL;
        a_corner += DEPTH * PER_CELL * a_k_step;
        b_corner += DEPTH * PER_CELL * b_k_step;
#pragma unroll
        for (int load = 0; load < LOADS; ++load) {
            a_next[load] = fetch(a_corner, a_step, a_k_step, m - row0, left, load);
            b_next[load] = fetch(b_corner, b_step, b_k_step, n - col0, left, load);
        }
        UNROLL_ON_GPU
        for (int depth = 0; depth < DEPTH; ++depth) {
#pragma unroll
            for (int i = 0; i < EDGE; ++i) {
#pragma unroll
                for (int j = 0; j < EDGE; ++j) {
                    sums[i][j] += product(a_slab[depth][PLACE(y, i)], b_slab[depth][PLACE(x, j)]);
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (left > 0);

    UNROLL_ON_GPU
    for (int i = 0; i < EDGE; ++i) {
        UNROLL_ON_GPU
        for (int j = 0; j < EDGE; ++j) {
            const long row = row0 + PLACE(y, i), col = col0 + PLACE(x, j);
            if (row < m && col < n && !(lower && col > row)) {
                update(c, matrix * c_next_matrix + row * c_pitch + col, alpha * sums[i][j], beta,
                       narrow);
            }
        }
    }
}
