// SPDX-License-Identifier: MIT
// A group makes a square of CONV_TILE x CONV_TILE outputs. It takes the filter in pieces of at most
// PIECE x PIECE, each with the part of the image under it in local memory, so any filter fits.

#define PIECE 16
#define ITEM_ROWS (GROUP / CONV_TILE)
#define PER_ITEM (CONV_TILE / ITEM_ROWS)
#define PATCH (CONV_TILE + PIECE - 1)

/// out[0][0] has the filter's first element over image[top][left], which may be outside.
kernel void conv2d(global const T *image, ulong image_pitch, long image_rows, long image_cols,
                   long top, long left, global const T *filter, ulong filter_pitch,
                   long filter_rows, long filter_cols, global T *out, ulong out_pitch, long rows,
                   long cols) {
    local T patch[PATCH][PATCH];
    local T taps[PIECE][PIECE];
    const int x = get_local_id(0) % CONV_TILE, y = get_local_id(0) / CONV_TILE;
    const long tiles_across = (cols + CONV_TILE - 1) / CONV_TILE;
    const long row0 = get_group_id(0) / tiles_across * CONV_TILE;
    const long col0 = get_group_id(0) % tiles_across * CONV_TILE;

    T sums[PER_ITEM] = {0};
    long i0 = 0, j0 = 0;
    do {
        const int height = min(filter_rows - i0, (long)PIECE);
        const int width = min(filter_cols - j0, (long)PIECE);
        for (int r = y; r < CONV_TILE + height - 1; r += ITEM_ROWS) {
            for (int c = x; c < CONV_TILE + width - 1; c += CONV_TILE) {
                const long row = top + row0 + i0 + r, col = left + col0 + j0 + c;
                const bool inside = row >= 0 && row < image_rows && col >= 0 && col < image_cols;
                patch[r][c] = inside ? image[row * image_pitch + col] : 0;
            }
        }
        for (int i = y; i < height && x < width; i += ITEM_ROWS) {
            taps[i][x] = filter[(i0 + i) * filter_pitch + j0 + x];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < height; ++i) {
            for (int j = 0; j < width; ++j) {
#pragma unroll
                for (int k = 0; k < PER_ITEM; ++k) {
                    sums[k] += taps[i][j] * patch[y + k * ITEM_ROWS + i][x + j];
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        j0 = j0 + PIECE < filter_cols ? j0 + PIECE : 0;
        i0 += j0 == 0 ? PIECE : 0;
    } while (i0 < filter_rows);

#pragma unroll
    for (int k = 0; k < PER_ITEM; ++k) {
        const long row = row0 + y + k * ITEM_ROWS;
        if (row < rows && col0 + x < cols) {
            out[row * out_pitch + col0 + x] = sums[k];
        }
    }
}
