# SPDX-License-Identifier: MIT
"""A CUDA program that knows nothing of het, for the real driver or the fake one.

It evaluates each line of its input as a Python expression, and prints the result as JSON.
"""
import ctypes
import json
import mmap
import os
import sys
import threading
import time
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

# One thread waits for a flag, unless its address is 0, takes so many nanoseconds, and sets another.
PTX = b"""
.version 7.0
.target sm_70
.address_size 64
.visible .entry work(.param .u64 length, .param .u64 waits_for, .param .u64 sets) {
    .reg .u64 address, now, end;
    .reg .u32 flag;
    .reg .pred p;
    ld.param.u64 address, [waits_for];
    setp.eq.u64 p, address, 0;
    @p bra start;
wait:
    ld.volatile.u32 flag, [address];
    setp.eq.u32 p, flag, 0;
    @p bra wait;
start:
    ld.param.u64 end, [length];
    mov.u64 now, %globaltimer;
    add.u64 end, end, now;
run:
    mov.u64 now, %globaltimer;
    setp.lt.u64 p, now, end;
    @p bra run;
    ld.param.u64 address, [sets];
    setp.ne.u64 p, address, 0;
    @p st.volatile.u32 [address], 1;
    ret;
}
"""
MIB = 1 << 20
OUT_OF_MEMORY = 2
LEGACY, PER_THREAD = c_void_p(1), c_void_p(2)
DEVICE, HOST_NUMA = 1, 3
cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *args):
    result = getattr(cuda, name)(*args)
    assert result == 0, f"{name}: {result}"


def make(name, *args, kind=c_void_p):
    """For a call whose first parameter is its result."""
    made = kind()
    call(name, byref(made), *args)
    return made


def as_the_runtime_does(name, version=12040, flags=0):
    """Finds a function through the cuGetProcAddress that cuGetProcAddress itself gives."""
    def find(through, wanted, *how):
        found = c_void_p()
        assert through(wanted.encode(), byref(found), *how, None) == 0
        return cuda._FuncPtr(found.value) if found else None
    through = find(cuda.cuGetProcAddress_v2, "cuGetProcAddress", 12040, c_uint64(0))
    return find(through, name, version, c_uint64(flags))


class Gpu:
    def __init__(self, ordinal=0):
        call("cuInit", 0)
        self.ordinal = ordinal
        self.context = make("cuDevicePrimaryCtxRetain", ordinal)
        call("cuCtxSetCurrent", self.context)
        self.kernel = make("cuModuleGetFunction", make("cuModuleLoadData", PTX), b"work")
        self.done = 0
        self.stopping = False
        self.threads = []
        self.flags = self.flags_address = None

    def map_flags(self):
        """They are in the file `flags`, so that other processes have them too."""
        if self.flags:
            return
        file = os.open("flags", os.O_RDWR)
        self.flags = (c_int * 1024).from_buffer(mmap.mmap(file, 4096))
        call("cuMemHostRegister_v2", self.flags, c_size_t(4096), 2)
        self.flags_address = make("cuMemHostGetDevicePointer_v2", self.flags, 0).value

    def arguments(self, ms, waits_for=None, sets=None):
        flags = [0 if each is None else self.flags_address + 4 * each for each in (waits_for, sets)]
        values = [c_uint64(each) for each in (int(ms * 1e6), *flags)]
        pointers = (c_void_p * 3)(*map(ctypes.addressof, values))
        pointers.values = values
        return pointers

    def launch(self, ms=0.0, stream=None, function=cuda.cuLaunchKernel, **flags):
        """Kernels of different lengths have different shapes."""
        shape = 1, 1, 1, 1, 1, 1, int(ms * 10) + 4000 * ("waits_for" in flags)
        assert function(self.kernel, *shape, stream, self.arguments(ms, **flags), None) == 0

    def capture(self, ms, count, mode=0, between=lambda: None):
        stream = new_stream()
        call("cuStreamBeginCapture_v2", stream, mode)
        for _ in range(count):
            self.launch(ms, stream)
            between()
        graph, nodes = c_void_p(), c_size_t()
        call("cuStreamEndCapture", stream, byref(graph))
        call("cuGraphGetNodes", graph, None, byref(nodes))
        assert nodes.value == count
        return make("cuGraphInstantiateWithFlags", graph, c_uint64(0))

    def launch_in_every_way(self):
        """Returns how many launches that was."""
        graph, count = self.capture(0.01, 3), 0
        for flags in 0, 2:
            for stream in None, LEGACY, PER_THREAD, new_stream():
                def find(name, flags=flags):
                    return as_the_runtime_does(name, flags=flags)
                config = (c_uint * 14)(1, 1, 1, 1, 1, 1, 0)
                c_void_p.from_buffer(config, 32).value = stream.value if stream else None
                self.launch(0.01, stream, find("cuLaunchKernel"))
                self.launch(0.01, stream, cuda["cuLaunchKernel" + "_ptsz" * bool(flags)])
                self.launch(0.01, stream, find("cuLaunchCooperativeKernel"))
                assert find("cuLaunchKernelEx")(config, self.kernel, self.arguments(0), None) == 0
                assert find("cuGraphLaunch")(graph, stream) == 0
                assert find("cuLaunchKernel")(None, 1, 1, 1, 1, 1, 1, 0, stream, None, None) != 0
                count += 5
                synchronize(PER_THREAD if flags and not stream else stream)
        return count

    def in_thread(self, work):
        def run():
            call("cuCtxSetCurrent", self.context)
            work()
        self.threads.append(threading.Thread(target=run, daemon=True))
        self.threads[-1].start()

    def keep_busy(self, ms, graph=False):
        """Runs steps of 20 ms and waits for each, as training does. `done` counts milliseconds."""
        count, stream = round(20 / ms), new_stream()
        whole = self.capture(ms, count) if graph else None

        def work():
            while not self.stopping:
                if whole:
                    call("cuGraphLaunch", whole, stream)
                for _ in range(0 if whole else count):
                    self.launch(ms, stream)
                synchronize(stream)
                self.done += 20
        self.in_thread(work)

    def never_pause(self):
        """Keeps 100 ms of kernels queued, so that it wants the GPU at every moment."""
        def work():
            queued_until = time.monotonic()
            while not self.stopping:
                self.launch(2, PER_THREAD)
                self.done += 2
                queued_until = max(queued_until, time.monotonic()) + 0.002
                time.sleep(max(queued_until - time.monotonic() - 0.1, 0))
        self.in_thread(work)

    def stop(self):
        self.stopping = True
        for thread in self.threads:
            thread.join()
        self.stopping = False

    def wait_for_later_kernels(self, rounds):
        """Returns the seconds of the last round."""
        self.map_flags()
        ctypes.memset(self.flags, 0, 4096)
        first, second = new_stream(), new_stream()
        for flag in range(rounds):
            start = time.monotonic()
            self.launch(0, first, waits_for=flag)
            for _ in range(3):
                self.launch(1, first)
            self.launch(0, second, sets=flag)
            synchronize(first)
        return time.monotonic() - start

    def take_turns(self, rounds, goes_first):
        """With another process. Each kernel waits for one of the other's."""
        self.map_flags()
        self.flags[0] = 1
        for flag in range(0 if goes_first else 1, 2 * rounds, 2):
            self.launch(0.1, waits_for=flag, sets=flag + 1)
            synchronize()

    def properties(self, location=DEVICE):
        """Both CUmemAllocationProp and CUmemPoolProps begin like this."""
        return (c_int * 32)(1, 0, location, self.ordinal if location == DEVICE else 0)

    def pool(self, location=DEVICE):
        """One that keeps what it has reserved."""
        pool = make("cuMemPoolCreate", self.properties(location))
        call("cuMemPoolSetAttribute", pool, 4, byref(c_uint64(2**64 - 1)))
        return pool

    def allocate(self, mib, way="plain", pool=None):
        """Returns the memory's name, or None if the driver is out of memory."""
        size, made = c_size_t(int(mib * MIB)), c_uint64()
        name, *args = {
            "plain": ("cuMemAlloc_v2", size),
            "managed": ("cuMemAllocManaged", size, 1),
            "pitched": ("cuMemAllocPitch_v2", byref(c_size_t()), c_size_t(16000),
                        c_size_t(size.value // 16384), 4),
            "array": ("cuArray3DCreate_v2",
                      (c_uint64 * 5)(4096, size.value // 65536, 0, 0x20 | 4 << 32, 0)),
            "async": ("cuMemAllocAsync", size, None),
            "pooled": ("cuMemAllocFromPoolAsync", size, pool, None),
            "virtual": ("cuMemCreate", size, self.properties(), c_uint64(0)),
            "on host": ("cuMemCreate", size, self.properties(HOST_NUMA), c_uint64(0))}[way]
        result = getattr(cuda, name)(byref(made), *args)
        assert result in {0, OUT_OF_MEMORY}, f"{name}: {result}"
        return None if result else made.value

    def free(self, name, way="plain"):
        function = {"array": "cuArrayDestroy", "async": "cuMemFreeAsync",
                    "pooled": "cuMemFreeAsync", "virtual": "cuMemRelease"}.get(way, "cuMemFree_v2")
        call(function, c_uint64(name), None)

    def churn(self, count, seed):
        """Allocates and frees at random. Returns how often that failed."""
        import random
        chance, held, failures = random.Random(seed), [], 0
        pool = self.pool()
        for _ in range(count):
            way = chance.choice(["async"] * 10 + ["pooled"] * 10 + ["plain"])
            name = self.allocate(chance.uniform(0.001, 8), way, pool)
            failures += name is None
            held += [(name, chance.choice([way] * 20 + ["plain"]))] if name else []
            while len(held) > chance.randrange(10, 30):
                self.free(*held.pop(chance.randrange(len(held))))
        for each in held:
            self.free(*each)
        synchronize()
        call("cuMemPoolDestroy", pool)
        return failures


def new_stream():
    return make("cuStreamCreate", 1)


def synchronize(stream=None):
    call("cuStreamSynchronize", stream)


def memory_info():
    """What is free, and the total, in MiB."""
    free, total = c_size_t(), c_size_t()
    call("cuMemGetInfo_v2", byref(free), byref(total))
    return free.value / MIB, total.value / MIB


if __name__ == "__main__":
    threading.excepthook = lambda failure: (print(failure, file=sys.stderr), os._exit(1))
    for line in sys.stdin:
        print(json.dumps(eval(line), default=repr), flush=True)
