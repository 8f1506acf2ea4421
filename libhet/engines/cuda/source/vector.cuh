// SPDX-License-Identifier: MIT
// OpenCL C's vectors. What isn't defined here fails to compile, and so is refused.

namespace __het {

using schar = signed char;
using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_real = is_same<T, float> || is_same<T, double>;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T>
concept Number = !__is_class(T) && requires(T value) { value * 1.0f; };

template <int Bytes> struct Integers;
#define __HET_INTEGERS(S, U)                                                                       \
    template <> struct Integers<sizeof(S)> {                                                       \
        using Signed = S;                                                                          \
        using Unsigned = U;                                                                        \
    };
__HET_INTEGERS(schar, uchar)
__HET_INTEGERS(short, ushort)
__HET_INTEGERS(int, uint)
__HET_INTEGERS(long, ulong)
template <class T> using Signed = typename Integers<sizeof(T)>::Signed;
template <class T> using Unsigned = typename Integers<sizeof(T)>::Unsigned;

template <class T, int N> struct Vec;

template <class T> struct Lanes {
    using Element = T;
    static constexpr int count = 1;
};
template <class T, int N> struct Lanes<Vec<T, N>> {
    using Element = T;
    static constexpr int count = N;
};
template <class T> using Element = typename Lanes<T>::Element;
template <class T> constexpr int lanes = Lanes<T>::count;
template <class T>
concept Vector = (lanes<T> > 1);
template <class T>
concept Operand = Vector<T> || Number<T>;

template <class T, int N> struct Shaped {
    using Type = Vec<T, N>;
};
template <class T> struct Shaped<T, 1> {
    using Type = T;
};
/// N lanes of T, where one lane is a plain T.
template <class T, int N> using Wide = typename Shaped<T, N>::Type;

/// A scalar has the same value in every lane.
template <class V> constexpr Element<V> lane(V value, int i) {
    if constexpr (Vector<V>) {
        return value.__lanes[i];
    } else {
        return value;
    }
}

/// The value whose lane i is f(i).
template <int N, class F> constexpr auto generate(F f) {
    if constexpr (N == 1) {
        return f(0);
    } else {
        Vec<decltype(f(0)), N> result(0);
#pragma unroll
        for (int i = 0; i < N; ++i) {
            result.__lanes[i] = f(i);
        }
        return result;
    }
}

template <class T, int Room> struct Storage {
    union {
        T __lanes[Room];
        struct {
            T x, y, z, w;
        };
    };
    Storage() = default;
    constexpr explicit Storage(int) : __lanes{} {}
};
template <class T> struct Storage<T, 2> {
    union {
        T __lanes[2];
        struct {
            T x, y;
        };
    };
    Storage() = default;
    constexpr explicit Storage(int) : __lanes{} {}
};

/// Selectors of lanes: `size` of them out of a vector with room for `room`, the i-th at `at`.
template <int... I> struct Listed {
    static constexpr int size(int room) { return ((I < room) && ...) ? sizeof...(I) : 0; }
    static constexpr int at(int i, int) {
        const int indices[] = {I...};
        return indices[i];
    }
};
template <int Which> struct Half {
    static constexpr int size(int room) { return room / 2; }
    static constexpr int at(int i, int room) { return Which * room / 2 + i; }
};
template <int Which> struct Alternate {
    static constexpr int size(int room) { return room / 2; }
    static constexpr int at(int i, int) { return 2 * i + Which; }
};

/// Some lanes of a vector on the left of an assignment.
template <class V, class Selector> struct Place {
    using Value = Wide<Element<V>, Selector::size(V::__room)>;
    V &whole;

    Value operator=(Value value) {
#pragma unroll
        for (int i = 0; i < lanes<Value>; ++i) {
            whole.__lanes[Selector::at(i, V::__room)] = lane(value, i);
        }
        return value;
    }
    template <class F> Value update(F f) { return *this = f(whole.template __pick<Selector>()); }
};

constexpr int room_for(int count) { return count == 3 ? 4 : count; }

template <class T, int N> struct alignas(sizeof(T) * room_for(N)) Vec : Storage<T, room_for(N)> {
    static constexpr int __room = room_for(N);
    using Base = Storage<T, __room>;

    Vec() = default;
    /// Not from bool: OpenCL C makes -1 of a bool, but 1 of a comparison, which C++ types alike.
    template <Number S>
        requires(!is_same<S, bool>)
    constexpr Vec(S value) : Base(0) {
#pragma unroll
        for (int i = 0; i < N; ++i) {
            this->__lanes[i] = T(value);
        }
    }
    template <Operand... Parts>
        requires(sizeof...(Parts) > 1 && (lanes<Parts> + ...) == N)
    constexpr Vec(Parts... parts) : Base(0) {
        int next = 0;
        (__put(next, parts), ...);
    }

    template <class Part> constexpr void __put(int &next, Part part) {
#pragma unroll
        for (int i = 0; i < lanes<Part>; ++i) {
            this->__lanes[next++] = T(lane(part, i));
        }
    }

    constexpr T &operator[](long i) { return this->__lanes[i]; }
    constexpr const T &operator[](long i) const { return this->__lanes[i]; }

    /// Const, so that assigning to the copy is an error and not a loss.
    template <class Selector> constexpr const Wide<T, Selector::size(__room)> __pick() const {
        return generate<Selector::size(__room)>(
            [this](int i) { return this->__lanes[Selector::at(i, __room)]; });
    }
    template <class Selector> Place<Vec, Selector> __place() & { return {*this}; }
};

/// `(float4)(a, b, c, d)`, which C++ would read as a cast of a comma expression.
template <Vector V, class... Parts> constexpr V literal(Parts... parts) { return V(parts...); }

template <class First, class... Rest> constexpr auto first_vector() {
    if constexpr (Vector<First>) {
        return First(0);
    } else {
        return first_vector<Rest...>();
    }
}
template <class... Args> using FirstVector = decltype(first_vector<Args...>());

/// A lane of an operand that goes with vectors of type V. Scalars become V's elements.
template <class V, class Arg> constexpr auto lane_for(Arg arg, int i) {
    if constexpr (Vector<Arg>) {
        static_assert(lanes<Arg> == lanes<V>, "the vectors differ in length");
        return arg.__lanes[i];
    } else {
        static_assert(is_real<Element<V>> || !is_real<Arg>, "the vector holds integers");
        return Element<V>(arg);
    }
}

template <class F, class... Args> constexpr auto each_lane(F f, Args... args) {
    using V = FirstVector<Args...>;
    return generate<lanes<V>>([&](int i) { return f(lane_for<V>(args, i)...); });
}

/// Hidden from the optimiser: that of CUDA 13.0 turns a weighted sum of such values into a dp2a
/// instruction, and then widens its result as if it had no sign.
inline int opaque(int value) {
    asm("" : "+r"(value));
    return value;
}

constexpr int mask_of(bool truth) {
    return __builtin_is_constant_evaluated() ? -int(truth) : opaque(-int(truth));
}

/// In a vector, true is -1 of the width of the operands' elements.
template <class F, class... Args> constexpr auto each_test(F f, Args... args) {
    using Mask = Signed<Element<FirstVector<Args...>>>;
    return each_lane([&](auto... x) { return Mask(mask_of(f(x...))); }, args...);
}

template <class A, class B>
concept VectorPair = (Vector<A> && (Number<B> || is_same<A, B>)) || (Number<A> && Vector<B>);

/// Lanes wrap around, where C++ would promote them to an int that may overflow.
template <class T> constexpr auto wrapping(T value) {
    if constexpr (is_real<T>) {
        return value;
    } else {
        return value + 0U * Unsigned<T>();
    }
}

#define __HET_ASSIGNMENT(op)                                                                       \
    template <class T, int N, Operand B>                                                           \
    constexpr Vec<T, N> operator op## = (Vec<T, N> & a, B b) {                                     \
        return a = a op b;                                                                         \
    }                                                                                              \
    template <class V, class S, Operand B> auto operator op## = (Place<V, S> a, B b) {             \
        return a.update([&](auto old) { return old op b; });                                       \
    }
#define __HET_ARITHMETIC(op, as)                                                                   \
    template <class A, class B>                                                                    \
        requires VectorPair<A, B>                                                                  \
    constexpr auto operator op(A a, B b) {                                                         \
        return each_lane([](auto x, auto y) { return decltype(x)(as(x) op as(y)); }, a, b);        \
    }                                                                                              \
    __HET_ASSIGNMENT(op)
#define __HET_TEST(op)                                                                             \
    template <class A, class B>                                                                    \
        requires VectorPair<A, B>                                                                  \
    constexpr auto operator op(A a, B b) {                                                         \
        return each_test([](auto x, auto y) { return x op y; }, a, b);                             \
    }
#define __HET_UNARY(op)                                                                            \
    template <class T, int N> constexpr Vec<T, N> operator op(Vec<T, N> a) {                       \
        return each_lane([](T x) { return T(op x); }, a);                                          \
    }
#define __HET_STEP(op, change)                                                                     \
    template <class T, int N> Vec<T, N> operator op(Vec<T, N> &a) { return a += change; }          \
    template <class T, int N> Vec<T, N> operator op(Vec<T, N> &a, int) {                           \
        const Vec<T, N> old = a;                                                                   \
        a += change;                                                                               \
        return old;                                                                                \
    }

// clang-format off
__HET_ARITHMETIC(+, wrapping) __HET_ARITHMETIC(-, wrapping) __HET_ARITHMETIC(*, wrapping)
__HET_ARITHMETIC(/, +) __HET_ARITHMETIC(%, +) __HET_ARITHMETIC(&, +) __HET_ARITHMETIC(|, +)
__HET_ARITHMETIC(^, +)
__HET_TEST(==) __HET_TEST(!=) __HET_TEST(<) __HET_TEST(>) __HET_TEST(<=) __HET_TEST(>=)
__HET_TEST(&&) __HET_TEST(||)
__HET_UNARY(+) __HET_UNARY(-) __HET_UNARY(~)
__HET_STEP(++, 1) __HET_STEP(--, -1)
    // clang-format on

    template <class T, int N>
    constexpr auto operator!(Vec<T, N> a) {
    return a == 0;
}

/// Defines a function for vectors, lane by lane, from the overloads for scalars before it.
#define __HET_LANEWISE(name, how)                                                                  \
    template <Operand... Args>                                                                     \
        requires(Vector<Args> || ...)                                                              \
    auto name(Args... args) {                                                                      \
        return how([](auto... x) { return name(x...); }, args...);                                 \
    }

} // namespace __het
