// SPDX-License-Identifier: MIT
// `lanes` work-items, a power of two, share a row, so that short rows still fill a group. Each
// element is written by the work-item that read it, which lets y be x.

/// The sum or the maximum of the values of a row's work-items.
static T across_row(local T *shared, uint lanes, bool add, T value) {
    const uint item = get_local_id(0);
    const uint lane = item & (lanes - 1);
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint width = lanes;
    do {
        width /= 2;
        if (lane < width) {
            const T other = shared[item + width];
            shared[item] = add ? shared[item] + other : fmax(shared[item], other);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (width > 1);
    return shared[item - lane];
}

kernel void softmax(ulong rows, ulong cols, uint lanes, global const T *x, ulong x_pitch,
                    global T *y, ulong y_pitch) {
    local T peaks[GROUP], sums[GROUP];
    const uint item = get_local_id(0);
    const uint lane = item & (lanes - 1);
    const ulong row = get_group_id(0) * (GROUP / lanes) + item / lanes;
    const ulong end = row < rows ? cols : 0;

    T peak = -INFINITY;
    for (ulong col = lane; col < end; col += lanes) {
        peak = fmax(peak, x[row * x_pitch + col]);
    }
    peak = across_row(peaks, lanes, false, peak);
    T sum = 0;
    for (ulong col = lane; col < end; col += lanes) {
        sum += exp(x[row * x_pitch + col] - peak);
    }
    const T scale = 1 / across_row(sums, lanes, true, sum);
    for (ulong col = lane; col < end; col += lanes) {
        y[row * y_pitch + col] = exp(x[row * x_pitch + col] - peak) * scale;
    }
}
