// SPDX-License-Identifier: MIT
// GPT-2's layers for every device but the CPU, whose variants are in kernels.cpp. Each works on
// `count` tokens, a row for each. `position` is how many tokens came before those: it is a buffer
// and not a scalar, so that it can change from one replay to the next.

#define HEAD 64
#define MAX_CONTEXT 1024

enum { STORE, GELU, ADD };

// A place is clamped to its buffer, though it is always inside. het can then tell that no access needs
// a check, and launch a whole step as one graph.

/// The sum over a work-group's row. All of the group must call it.
float sum_lanes(local float *row, float value) {
    barrier(CLK_LOCAL_MEM_FENCE);
    row[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    float4 sums = 0;
    for (int quad = 0; quad < (int)get_local_size(0) / 4; ++quad) {
        sums += vload4(quad, row);
    }
    return sums.x + sums.y + sums.z + sums.w;
}

/// Range: width, tokens.
kernel void embed(int width, int context, int choices, global const int *tokens, global const int *position,
                  global const float *words, global const float *places, global float *x) {
    const size_t col = get_global_id(0);
    const size_t place = clamp(*position + (int)get_global_id(1), 0, context - 1);
    const size_t word = clamp(tokens[place], 0, choices - 1);
    x[get_global_id(1) * width + col] =
        words[word * width + col] + places[place * width + col];
}

/// Range: 64 lanes, tokens. `affine` has the gains, and then the offsets.
kernel void normalise(int width, float epsilon, global const float4 *x, global const float4 *affine,
                      global float4 *y) {
    local float lanes[64];
    const int lane = get_local_id(0), quads = width / 4;
    const size_t row = get_global_id(1) * quads;
    float4 sums = 0;
    for (int quad = lane; quad < quads; quad += 64) {
        sums += x[row + quad];
    }
    const float mean = sum_lanes(lanes, dot(sums, (float4)1)) / width;
    float squares = 0;
    for (int quad = lane; quad < quads; quad += 64) {
        squares += dot(x[row + quad] - mean, x[row + quad] - mean);
    }
    const float scale = 1 / sqrt(sum_lanes(lanes, squares) / width + epsilon);
    for (int quad = lane; quad < quads; quad += 64) {
        y[row + quad] = (x[row + quad] - mean) * scale * affine[quad] + affine[quads + quad];
    }
}

/// Range: lanes, outputs rounded up to whole groups of 128 work-items. `weights` has a row for each
/// output. A lane asks for LOADS quads of it before it uses any.
#define LOADS 6
kernel void linear(int count, int inputs, int outputs, int ending, global const float4 *x,
                   global const float4 *weights, global const float *bias, global float *y) {
    local float lanes[128];
    const int lane = get_local_id(0), width = get_local_size(0), quads = inputs / 4;
    const int output = min((int)get_global_id(1), outputs - 1);
    for (int token = 0; token < count; ++token) {
        const float offset = bias[output];
        float4 sums = 0;
        for (int first = lane; first < quads; first += LOADS * width) {
#pragma unroll
            for (int step = 0; step < LOADS; ++step) {
                const int quad = min(first + step * width, quads - 1);
                const float4 product = weights[(size_t)output * quads + quad] * x[token * quads + quad];
                sums += first + step * width < quads ? product : 0;
            }
        }
        float sum = offset + sum_lanes(lanes + get_local_id(1) * width, dot(sums, (float4)1));
        if (lane == 0 && get_global_id(1) < outputs) {
            global float *result = y + token * outputs + get_global_id(1);
            if (ending == GELU) {
                sum *= 0.5f * (1 + tanh(0.7978845608f * (sum + 0.044715f * sum * sum * sum)));
            } else if (ending == ADD) {
                sum += *result;
            }
            *result = sum;
        }
    }
}

/// Range: 256 lanes, heads. A head's row of `cache` has a key and a value for each place. A lane
/// first scores whole keys. Then each team of QUADS lanes weighs a part of the values.
#define QUADS (HEAD / 4)
#define TEAMS (256 / QUADS)
kernel void attend(int count, int width, int context, global const int *position,
                   global const float4 *qkv, global float4 *cache, global float4 *y) {
    local float4 query[QUADS], sums[TEAMS][QUADS];
    local float scores[MAX_CONTEXT], tops[TEAMS], totals[TEAMS];
    const int lane = get_local_id(0), quad = lane % QUADS, team = lane / QUADS, quads = width / 4;
    const size_t col = get_global_id(1) * QUADS + quad;
    const size_t past = get_global_id(1) * context * 2 * QUADS;
    for (int token = 0; token < count; ++token) {
        const int last = clamp(*position + token, 0, min(context, MAX_CONTEXT) - 1);
        if (team == 0) {
            query[quad] = qkv[token * 3 * quads + col] / 8;
            cache[past + last * 2 * QUADS + quad] = qkv[(token * 3 + 1) * quads + col];
            cache[past + (last * 2 + 1) * QUADS + quad] = qkv[(token * 3 + 2) * quads + col];
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        for (int place = lane; place <= last; place += 256) {
            float4 products = 0;
#pragma unroll
            for (int index = 0; index < QUADS; ++index) {
                products += query[index] * cache[past + place * 2 * QUADS + index];
            }
            scores[place] = dot(products, (float4)1);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        float top = -MAXFLOAT, total = 0;
        float4 sum = 0;
        for (int place = team; place <= last; place += TEAMS) {
            top = fmax(top, scores[place]);
        }
#pragma unroll 4
        for (int place = team; place <= last; place += TEAMS) {
            const float weight = exp(scores[place] - top);
            total += weight;
            sum += weight * cache[past + (place * 2 + 1) * QUADS + quad];
        }
        sums[team][quad] = sum;
        if (quad == 0) {
            tops[team] = top;
            totals[team] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int other = 0; other < TEAMS; ++other) {
            top = fmax(top, tops[other]);
        }
        total = 0;
        sum = 0;
        for (int other = 0; other < TEAMS; ++other) {
            const float weight = exp(tops[other] - top);
            total += weight * totals[other];
            sum += weight * sums[other][quad];
        }
        if (team == 0) {
            y[token * quads + col] = sum / total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/// Range: 256 lanes. Moves past `count` tokens, and appends the likeliest; in a tie, the first.
kernel void pick(int count, int context, int choices, global const float *logits, global int *tokens,
                 global int *position, global int *next) {
    local float tops[256];
    local int bests[256];
    const int lane = get_local_id(0);
    float top = -INFINITY;
    int best = 0;
    for (int first = lane; first < choices; first += 16 * 256) {
#pragma unroll
        for (int step = 0; step < 16; ++step) {
            const int choice = min(first + step * 256, choices - 1);
            const float logit = logits[choice];
            best = logit > top ? choice : best;
            top = fmax(top, logit);
        }
    }
    for (int apart = 128; apart > 0; apart /= 2) {
        tops[lane] = top;
        bests[lane] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
        const int other = (lane + apart) % 256;
        if (tops[other] > top || (tops[other] == top && bests[other] < best)) {
            top = tops[other];
            best = bests[other];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (lane == 0) {
        const int place = clamp(*position + count, 0, context);
        *position = place;
        tokens[place] = *next = best;
    }
}
