// SPDX-License-Identifier: MIT
// Every kernel takes a size, an array of reals, an array of indices and its output. With
// -DHIDDEN it reads its size from memory, which keeps het from bounding any access.

#ifdef HIDDEN
#define KERNEL(name) kernel void name(int unused, ARRAYS) { const int n = index[0];
#define BELOW(limit, value) (value)
#else
#define KERNEL(name) kernel void name(int n, ARRAYS) {
#define BELOW(limit, value) ((value) & ((limit) - 1))
#endif
#define ARRAYS global const float *x, global const int *index, global float *y
#define END }

KERNEL(triad)
    const int i = get_global_id(0);
    if (i < n) y[i] = x[i] + 3 * x[n + i];
END

KERNEL(vectors)
    const int i = get_global_id(0);
    const float4 v = ((global const float4 *)x)[i];
    ((global float4 *)y)[i] = v.wzyx * v + 1;
END

KERNEL(stencil)
    const int c = get_global_id(0), r = get_global_id(1);
    if (r >= n || c >= n) return;
    y[r * n + c] = 0.2f * (x[r * n + c] + x[max(r - 1, 0) * n + c] + x[min(r + 1, n - 1) * n + c] +
                           x[r * n + max(c - 1, 0)] + x[r * n + min(c + 1, n - 1)]);
END

KERNEL(convolve)
    const int c = get_global_id(0), r = get_global_id(1);
    float sum = 0;
    if (r >= 3 && r < n - 3 && c >= 3 && c < n - 3) {
        for (int i = 0; i < 7; ++i)
            for (int j = 0; j < 7; ++j) sum += x[i * 7 + j] * x[(r + i - 3) * n + c + j - 3];
    }
    y[r * n + c] = sum;
END

KERNEL(product)
    const int c = get_global_id(0), r = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += x[r * n + k] * x[(n + k) * n + c];
    y[r * n + c] = sum;
END

KERNEL(row_sums)
    const int r = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += x[r * n + k] * x[k];
    y[r] = sum;
END

KERNEL(bodies)
    const global float4 *body = (const global float4 *)x;
    const int i = get_global_id(0);
    const float4 own = body[i];
    float3 pull = 0;
    for (int j = 0; j < n; ++j) {
        const float3 d = body[j].xyz - own.xyz;
        const float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
        pull += d * (body[j].w * inverse * inverse * inverse);
    }
    y[i] = pull.x + pull.y + pull.z;
END

static float normal(float d) { return 0.5f * erfc(-d * M_SQRT1_2_F); }

KERNEL(options)
    const int i = get_global_id(0);
    const float price = 20 + 10 * x[i], years = 2 + x[n + i], spread = 0.3f * sqrt(years);
    const float d = (log(price / 20) + 0.065f * years) / spread;
    y[i] = price * normal(d) - 20 * exp(-0.02f * years) * normal(d - spread);
END

KERNEL(mandelbrot)
    const int c = get_global_id(0), r = get_global_id(1);
    const float a = 3.0f * c / n - 2, b = 3.0f * r / n - 1.5f;
    float re = 0, im = 0;
    int count = 0;
    for (; count < 200 && re * re + im * im < 4; ++count) {
        const float next = re * re - im * im + a;
        im = 2 * re * im + b;
        re = next;
    }
    y[r * n + c] = count;
END

KERNEL(sparse)
    const int r = get_global_id(0);
    float sum = 0;
    for (int k = 0; k < 8; ++k) sum += x[k * n + r] * x[BELOW(n, index[1 + k * n + r])];
    y[r] = sum;
END

KERNEL(reduce)
    local float part[256];
    const int i = get_local_id(0);
    part[i] = x[get_global_id(0)];
    for (int half_size = 128; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < half_size) part[i] += part[i + half_size];
    }
    if (i == 0) y[get_group_id(0)] = part[0];
END

KERNEL(scan)
    local float sums[256];
    const int i = get_local_id(0);
    float sum = x[get_global_id(0)];
    for (int step = 1; step < 256; step *= 2) {
        sums[i] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i >= step) sum += sums[i - step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    y[get_global_id(0)] = sum;
END

KERNEL(transpose)
    local float tile[16][17];
    const int i = get_local_id(0), j = get_local_id(1);
    const int left = 16 * get_group_id(0), top = 16 * get_group_id(1);
    tile[j][i] = x[(top + j) * n + left + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[(left + j) * n + top + i] = tile[i][j];
END

KERNEL(tiled_product)
    local float a[16][16], b[16][16];
    const int i = get_local_id(0), j = get_local_id(1), c = get_global_id(0), r = get_global_id(1);
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        a[j][i] = x[r * n + first + i];
        b[j][i] = x[(n + first + j) * n + c];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; ++k) sum += a[j][k] * b[k][i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    y[r * n + c] = sum;
END
