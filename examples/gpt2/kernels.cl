// SPDX-License-Identifier: MIT
// GPT-2's layers for every device but the CPU, whose variants are in kernels.cpp. Each works on
// `count` tokens, a row for each. `position` is how many tokens came before those: it is a buffer
// and not a scalar, so that it can change from one replay to the next.

#define HEAD 64
#define MAX_CONTEXT 1024

enum { STORE, GELU, ADD };

/// The sum over a work-group's row. All of the group must call it.
float sum_lanes(local float *row, float value) {
    barrier(CLK_LOCAL_MEM_FENCE);
    row[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int lane = 0; lane < (int)get_local_size(0); ++lane) {
        sum += row[lane];
    }
    return sum;
}

/// Range: width, tokens.
kernel void embed(int width, global const int *tokens, global const int *position,
                  global const float *words, global const float *places, global float *x) {
    const size_t col = get_global_id(0);
    const size_t place = *position + get_global_id(1);
    x[get_global_id(1) * width + col] =
        words[(size_t)tokens[place] * width + col] + places[place * width + col];
}

/// Range: 64 lanes, tokens. `affine` has the gains, and then the offsets.
kernel void normalise(int width, float epsilon, global const float *x, global const float *affine,
                      global float *y) {
    local float lanes[64];
    const int lane = get_local_id(0);
    const size_t row = get_global_id(1) * width;
    float sum = 0;
    for (int col = lane; col < width; col += 64) {
        sum += x[row + col];
    }
    const float mean = sum_lanes(lanes, sum) / width;
    float squares = 0;
    for (int col = lane; col < width; col += 64) {
        squares += (x[row + col] - mean) * (x[row + col] - mean);
    }
    const float scale = 1 / sqrt(sum_lanes(lanes, squares) / width + epsilon);
    for (int col = lane; col < width; col += 64) {
        y[row + col] = (x[row + col] - mean) * scale * affine[col] + affine[width + col];
    }
}

/// Range: 32 lanes, outputs rounded up to the group's 4. `weights` has a row for each output.
kernel void linear(int count, int inputs, int outputs, int ending, global const float4 *x,
                   global const float4 *weights, global const float *bias, global float *y) {
    local float lanes[4 * 32];
    const int output = get_global_id(1);
    const int quads = output < outputs ? inputs / 4 : 0;
    for (int token = 0; token < count; ++token) {
        float4 sums = 0;
#pragma unroll 6
        for (int quad = get_local_id(0); quad < quads; quad += 32) {
            sums += weights[(size_t)output * quads + quad] * x[token * quads + quad];
        }
        float sum = sum_lanes(lanes + get_local_id(1) * 32, sums.x + sums.y + sums.z + sums.w);
        if (get_local_id(0) == 0 && output < outputs) {
            sum += bias[output];
            if (ending == GELU) {
                sum *= 0.5f * (1 + tanh(0.7978845608f * (sum + 0.044715f * sum * sum * sum)));
            } else if (ending == ADD) {
                sum += y[token * outputs + output];
            }
            y[token * outputs + output] = sum;
        }
    }
}

/// Range: HEAD lanes, heads. A head's row of `cache` has a key and a value for each place.
kernel void attend(int count, int width, int context, global const int *position,
                   global const float *qkv, global float *cache, global float *y) {
    local float query[HEAD], lanes[HEAD], scores[MAX_CONTEXT];
    const int lane = get_local_id(0);
    const size_t col = get_global_id(1) * HEAD + lane;
    const size_t past = get_global_id(1) * context * 2 * HEAD;
    for (int token = 0; token < count; ++token) {
        const int last = *position + token;
        query[lane] = qkv[token * 3 * width + col] / 8;
        cache[past + last * 2 * HEAD + lane] = qkv[(token * 3 + 1) * width + col];
        cache[past + (last * 2 + 1) * HEAD + lane] = qkv[(token * 3 + 2) * width + col];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        float top = -INFINITY;
        for (int place = lane; place <= last; place += HEAD) {
            float score = 0;
#pragma unroll 32
            for (int index = 0; index < HEAD; ++index) {
                score += query[index] * cache[past + place * 2 * HEAD + index];
            }
            scores[place] = score;
            top = fmax(top, score);
        }
        lanes[lane] = top;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int other = 0; other < HEAD; ++other) {
            top = fmax(top, lanes[other]);
        }
        float total = 0;
        for (int place = lane; place <= last; place += HEAD) {
            total += scores[place] = exp(scores[place] - top);
        }
        total = sum_lanes(lanes, total);

        float sum = 0;
#pragma unroll 16
        for (int place = 0; place <= last; ++place) {
            sum += scores[place] * cache[past + (place * 2 + 1) * HEAD + lane];
        }
        y[token * width + col] = sum / total;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/// Range: 256 lanes. Moves past `count` tokens, and appends the likeliest; in a tie, the first.
kernel void pick(int count, int choices, global const float *logits, global int *tokens,
                 global int *position, global int *next) {
    local float tops[256];
    local int bests[256];
    const int lane = get_local_id(0);
    float top = -INFINITY;
    int best = 0;
#pragma unroll 16
    for (int choice = lane; choice < choices; choice += 256) {
        const float logit = logits[choice];
        best = logit > top ? choice : best;
        top = fmax(top, logit);
    }
    tops[lane] = top;
    bests[lane] = best;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0) {
        for (int other = 1; other < 256; ++other) {
            if (tops[other] > top || (tops[other] == top && bests[other] < best)) {
                top = tops[other];
                best = bests[other];
            }
        }
        *position += count;
        tokens[*position] = *next = best;
    }
}
