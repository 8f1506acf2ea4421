// SPDX-License-Identifier: MIT
// The pull of n bodies on each.
kernel void pull(global const float4 *p, global float4 *f, int n) {
    float4 me = p[get_global_id(0)], sum = (float4)(0.0f);
    for (int j = 0; j < n; ++j) {
        float4 d = p[j] - me;
        float r = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
        sum += d * (r * r * r);
    }
    f[get_global_id(0)] = sum;
}
