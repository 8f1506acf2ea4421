// SPDX-License-Identifier: MIT
// One group factors a diagonal block of order 1 <= n <= BLOCK, a work-item to a row. `done` rows of
// the matrix come before it. The first block clears `status`; the first pivot that isn't positive
// leaves the order of its leading minor there.

kernel void factor(int n, global T *a, ulong pitch, long done, global long *status) {
    local T l[BLOCK][BLOCK + 1];
    local T pivots[BLOCK];
    const int item = get_local_id(0);
    for (int row = item; row < n; ++row) {
        l[row][item] = a[row * pitch + item];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int col = 0;
    do {
        T rest = 0;
        if (item >= col && item < n) {
            rest = l[item][col];
            for (int j = 0; j < col; ++j) {
                rest -= l[item][j] * l[col][j];
            }
        }
        if (item == col) {
            pivots[col] = rest;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item >= col && item < n) {
            const T root = sqrt(pivots[col]);
            l[item][col] = item == col ? root : rest / root;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (++col < n);

    for (int row = item; row < n; ++row) {
        a[row * pitch + item] = l[row][item];
    }
    if (item == 0) {
        long failed = done == 0 ? 0 : *status;
        for (int i = 0; i < n && failed == 0; ++i) {
            failed = pivots[i] > 0 ? 0 : done + i + 1;
        }
        *status = failed;
    }
}
