// SPDX-License-Identifier: MIT
// Solves m x = v in place for each of `count` vectors, one to a work-item. m is a lower triangle,
// or with `backward` an upper one, of order n <= BLOCK. The odd widths avoid bank conflicts.

kernel void substitute(int n, int backward, global const T *m, ulong m_row_step, ulong m_col_step,
                       long count, global T *v, ulong v_step, ulong v_element_step) {
    local T triangle[BLOCK][BLOCK + 1];
    local T vectors[NARROW_GROUP][BLOCK + 1];
    const int item = get_local_id(0);
    const long first = get_group_id(0) * NARROW_GROUP;

    // Reversing both indices makes an upper triangle a lower one.
#define AT(i) (backward ? n - 1 - (i) : (i))
#define FOR_EACH_ELEMENT(statement)                                                                \
    for (int index = item; index < NARROW_GROUP * n; index += NARROW_GROUP) {                      \
        const int which = v_element_step == 1 ? index / n : item;                                  \
        const int i = v_element_step == 1 ? index % n : index / NARROW_GROUP;                      \
        if (first + which < count) {                                                               \
            global T *element = v + (first + which) * v_step + AT(i) * v_element_step;             \
            statement;                                                                             \
        }                                                                                          \
    }

    for (int index = item; index < n * n; index += NARROW_GROUP) {
        const int i = index / n, j = index % n;
        if (j <= i) {
            triangle[i][j] = m[AT(i) * m_row_step + AT(j) * m_col_step];
        }
    }
    FOR_EACH_ELEMENT(vectors[which][i] = *element)
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < n && first + item < count; ++i) {
        T rest = vectors[item][i];
        for (int j = 0; j < i; ++j) {
            rest -= triangle[i][j] * vectors[item][j];
        }
        vectors[item][i] = rest / triangle[i][i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_ELEMENT(*element = vectors[which][i])
}
