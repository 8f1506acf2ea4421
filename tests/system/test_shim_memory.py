# SPDX-License-Identifier: MIT
"""het exec --gpu-memory. It needs no daemon."""
import os
import signal

import pytest

from schedd import eventually
from shim import CLIENT, Client, only_fake, sibling_of

LIMIT = "--gpu-memory", "1G"


@pytest.fixture
def sibling():
    clients = []

    def start_sibling(client, command=CLIENT, **variables):
        clients.append(Client(command, env=sibling_of(client)["env"] | variables))
        return clients[-1]

    yield start_sibling
    for each in clients:
        each.process.kill()
        each.process.wait()


@pytest.mark.parametrize("way", ["plain", "managed", "pitched", "array", "async", "pooled",
                                 "virtual"])
def test_passing_the_limit_is_an_ordinary_error(cuda, way):
    client = cuda(*LIMIT)
    assert client("memory_info()") == [1024, 1024]
    assert client("make('cuDeviceTotalMem_v2', 0, kind=c_size_t).value") == 1 << 30
    client("(pool := gpu.pool())")
    first = client(f"gpu.allocate(640, '{way}', pool)")
    assert first and client("memory_info()") == [384, 1024]
    assert client(f"gpu.allocate(512, '{way}', pool), gpu.allocate(512)") == [None, None]
    client(f"gpu.launch(), gpu.free({first}, '{way}'), synchronize()")
    assert client("gpu.allocate(1024)"), "a pool must give up what it keeps"


def test_without_a_limit_the_driver_alone_refuses(cuda):
    client = cuda()
    assert client("memory_info()")[1] > 2048 and client("gpu.allocate(2048)")
    assert client("gpu.allocate(2**30)") is None


def test_a_refused_or_absurd_request_is_not_charged(cuda):
    client = cuda("--gpu-memory", "1000T")
    before = client("memory_info()")
    for way in "plain", "async":
        for mib in 2**29, 2**44 - 1:
            assert client(f"gpu.allocate({mib}, '{way}')") is None
    assert client("cuda.cuMemFree_v2(c_uint64(12345))") != 0
    assert client("memory_info()") == pytest.approx(before, abs=64)


def test_pools_do_not_drift(cuda):
    client = cuda(*LIMIT)
    assert client("gpu.churn(10000, seed=1)") == 0
    assert client("memory_info()") == [1024, 1024]


def test_virtual_memory_is_charged_until_it_is_both_released_and_unmapped(cuda):
    client = cuda(*LIMIT)
    size, zero = "c_size_t(256 * MIB)", "c_uint64(0)"
    start = client(f"make('cuMemAddressReserve', c_size_t(512 * MIB), *[{zero}] * 3).value")
    for address in start, start + (256 << 20):
        handle = client("gpu.allocate(256, 'virtual')")
        client(f"call('cuMemMap', c_uint64({address}), {size}, {zero}, c_uint64({handle}), {zero})")
        client(f"gpu.free({handle}, 'virtual')")
    assert client("memory_info()")[0] == 512
    kept = client(f"make('cuMemRetainAllocationHandle', c_uint64({start + 4096})).value")
    client(f"call('cuMemUnmap', c_uint64({start}), c_size_t(512 * MIB))")
    assert client("memory_info()")[0] == 768
    client(f"gpu.free({kept}, 'virtual')")
    assert client("memory_info()")[0] == 1024


def test_memory_on_the_host_is_not_charged(cuda):
    client = cuda("--gpu-memory", "64M")
    assert client("gpu.allocate(128, 'on host')")
    assert client("gpu.allocate(128, 'pooled', gpu.pool(HOST_NUMA))")
    assert client("memory_info()") == [64, 64]


def test_the_end_of_a_context_frees_its_memory(cuda):
    client = cuda(*LIMIT)
    client("gpu.allocate(1000), Gpu(), call('cuDevicePrimaryCtxRelease_v2', 0)")
    assert client("memory_info()")[0] == 24
    client("call('cuDevicePrimaryCtxReset_v2', 0), Gpu()")
    assert client("memory_info()")[0] == 1024


def test_the_limit_is_shared_and_a_dead_process_is_credited(cuda, sibling):
    parent, stranger = cuda(*LIMIT), cuda(*LIMIT)
    child = sibling(parent)
    child("(gpu := Gpu()).allocate(768)")
    child.process.send_signal(signal.SIGSTOP)
    assert parent("memory_info(), gpu.allocate(512)") == [[256, 1024], None]
    assert stranger("gpu.allocate(1024)")
    child.process.kill()
    child.process.wait()
    assert parent("gpu.allocate(1024)")


def test_what_an_idle_pool_gives_back_is_credited(cuda, sibling):
    parent = cuda(*LIMIT)
    child = sibling(parent)
    child("(gpu := Gpu()).free(gpu.allocate(768, 'async'), 'async'), synchronize()")
    eventually(lambda: parent("memory_info()")[0] == 1024)


def test_an_inner_limit_cannot_lift_the_outer_one(het, cuda, sibling):
    parent = cuda(*LIMIT)
    parent("gpu.allocate(512)")
    for inner, expected in ("4G", [512, 1024]), ("128M", [128, 128]):
        child = sibling(parent, [het.path, "exec", "--gpu-memory", inner, "--", *CLIENT])
        assert child("Gpu() and memory_info()") == expected


@only_fake
def test_each_gpu_has_the_limit_whatever_a_process_calls_it(cuda, sibling):
    parent = cuda(*LIMIT)
    parent("gpu.allocate(768)")
    child = sibling(parent, CUDA_VISIBLE_DEVICES="1,0")
    assert child("Gpu(0).allocate(512, 'virtual') and memory_info()[0]") == 512
    assert child("Gpu(1) and memory_info()[0]") == 256


@only_fake
def test_processes_that_race_for_the_limit_get_exactly_that(cuda, sibling):
    parent = cuda(*LIMIT)
    children = [sibling(parent) for _ in range(16)]
    for each in children:
        each("(gpu := Gpu())")
    for each in children:
        each.tell("len(list(iter(lambda: gpu.allocate(0.25), None)))")
    assert sum(each.answer() for each in children) == 4096


@only_fake
@pytest.mark.parametrize("text, mib", [("512M", 512), ("1.5GiB", 1536), ("2 gi", 2048),
                                       ("2GB", 2e9 / 2**20), ("3145728", 3), ("4096k", 4)])
def test_sizes_are_read_as_people_write_them(cuda, text, mib):
    assert cuda("--gpu-memory", text)("memory_info()") == [mib, mib]


@pytest.mark.parametrize("text", ["8", "0G", "-1G", "nan", "infG", "8X", "8 GBs", "G", "50%"])
def test_other_sizes_are_refused(het, text):
    assert "must be a size" in het("exec", f"--gpu-memory={text}", "--", "true", status=2).stderr


@only_fake
def test_without_a_folder_a_limit_is_refused_and_any_other_program_runs(het, driver):
    env = os.environ | {"HET_STATE_DIR": "/proc/none"}
    assert "isn't governed" in het("exec", "--", "true", env=env).stderr
    assert "can't limit" in het("exec", *LIMIT, "--", "true", env=env, status=2).stderr
