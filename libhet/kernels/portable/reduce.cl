// SPDX-License-Identifier: MIT
// Each group folds its share of x into out[group]. The order depends on the count alone, so the
// result is the same every time.

static T fold(int op, T a, T b) {
    if (op == SUM) {
        return a + b;
    }
    return a != a || (op == MINIMUM ? a < b : a > b) ? a : b;
}

kernel void reduce(ulong count, ulong cols, global const T *x, ulong gap, int op, global T *out) {
    local T partial[GROUP];
    const uint item = get_local_id(0);
    const ulong stride = get_global_size(0);
    T value = op == SUM ? 0.0f : op == MINIMUM ? INFINITY : -INFINITY;
    ulong i = get_global_id(0);
    for (; gap == 0 && i + 3 * stride < count; i += 4 * stride) {
        const T low = fold(op, x[i], x[i + stride]);
        const T high = fold(op, x[i + 2 * stride], x[i + 3 * stride]);
        value = fold(op, value, fold(op, low, high));
    }
    for (; i < count; i += stride) {
        value = fold(op, value, x[gap == 0 ? i : i + i / cols * gap]);
    }
    partial[item] = value;
    for (uint width = GROUP / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < width) {
            partial[item] = fold(op, partial[item], partial[item + width]);
        }
    }
    if (item == 0) {
        out[get_group_id(0)] = partial[0];
    }
}
