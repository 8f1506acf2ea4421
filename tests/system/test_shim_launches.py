# SPDX-License-Identifier: MIT
"""CUDA programs that know nothing of het, under its classes, weights and budgets."""
import json
import math
import os
import random
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from schedd import STRICT, eventually
from shim import CLIENT, Client, only_fake, only_real, row, rows, sibling_of


@pytest.fixture
def serve(driver, start):
    return start


@pytest.fixture
def flags(folder):
    """A file that the driver can pin."""
    with open(os.memfd_create("flags"), "wb") as file:
        file.truncate(4096)
        Path("flags").symlink_to(f"/proc/{os.getpid()}/fd/{file.fileno()}")
        yield


def goes_on(client, ms=100):
    goal = client("gpu.done") + ms
    return eventually(lambda: client("gpu.done") >= goal)


def held_beside(cuda):
    """An interactive program that never pauses, and a batch one."""
    high = cuda()
    high("gpu.never_pause()")
    goes_on(high)
    return high, cuda("--class", "batch")


def share_of_first(first, second, ms=1500):
    def done():
        return [sum(each("gpu.done") for each in group) for group in (first, second)]
    before = done()
    eventually(lambda: sum(done()) >= sum(before) + ms)
    one, other = (now - then for now, then in zip(done(), before, strict=True))
    return one / (one + other)


def test_every_kind_of_launch_is_counted_from_any_thread(het, serve, cuda, program):
    serve()
    client = cuda()
    count = client("gpu.launch_in_every_way()")
    client("gpu.in_thread(gpu.launch_in_every_way), gpu.stop()")
    wheel = program("het").path.parent.parent / "lib/libhet-test-wheel.so"
    assert client(f"ctypes.CDLL('{wheel}').launch_from_wheel(gpu.kernel, gpu.arguments(0))") == 0
    eventually(lambda: row(het, client).get("launches", 0) >= 2 * count + 1)
    client.finish()
    eventually(lambda: not rows(het, client))
    assert het.json("status")["devices"][0]["launches"] == 2 * count + 1


@only_fake
def test_what_the_shim_does_not_know_reaches_the_driver_as_it_is(serve, cuda):
    serve()
    client = cuda()
    product = "ctypes.c_double(1.5), 4, byref(product := ctypes.c_double())"
    for function in "cuda.cuLaunchKernel_v99", "as_the_runtime_does('cuLaunchKernel', 99000)":
        assert client(f"{function}({product}), product.value") == [0, 6]
    assert client("as_the_runtime_does('cuNoSuchCall'), hasattr(cuda, 'cuNoSuchCall')") == [
        None, False]
    assert client("as_the_runtime_does('cuLaunchGrid')") is None, "this driver lacks it"
    assert client("cuda.cuLaunchGrid(None, 1, 1)") == 801


def test_the_shim_needs_and_shows_nothing_that_could_clash_with_the_program(program):
    shim = program("het").path.parent.parent / "lib/het/het-cuda-shim.so"
    needed = subprocess.check_output(["readelf", "--dynamic", shim], text=True)
    assert "libhet-real-cuda.so" in needed and "libstdc++" not in needed and "fmt" not in needed
    assert "PATH" not in needed
    names = subprocess.check_output(["nm", "-Dj", "--defined-only", shim], text=True).split()
    assert [name for name in names if not name.startswith("cu")] == ["het_shim_bypass"]


@only_real
def test_a_static_runtime_is_governed_through_resets(het, serve, cuda, program):
    serve()
    client = cuda("--gpu-memory", "1G", command=[program("het-test-static-cudart").path], gpu=False)
    assert client.process.stdout.readline() == "done\n"
    eventually(lambda: row(het, client).get("launches") == 300)
    client.finish()


def test_time_is_learned_and_a_program_alone_is_not_held(het, serve, cuda, driver):
    serve()
    client = cuda("--class", "batch")
    client("[gpu.launch(ms) for _ in range(50) for ms in (1, 9)], synchronize()")
    eventually(lambda: row(het, client).get("state") == "idle" and row(het, client)["launches"])
    assert row(het, client)["busy_s"] == pytest.approx(0.5, rel=0.1)
    assert (row(het, client)["held_s"], row(het, client)["slice_s"]) == (0, 0)
    if driver == "fake":
        assert client("make('fakeLongestQueue', kind=c_uint64).value") > 100e6


@only_fake
def test_work_in_flight_is_bounded_while_a_higher_class_is_in_use(het, serve, cuda):
    serve()
    high, low = cuda(), cuda("--class", "batch")
    low("gpu.keep_busy(1)")

    def longest_queue_ms():
        high("gpu.launch(), synchronize()")
        low("make('fakeLongestQueue', kind=c_uint64)")
        goes_on(low)
        return low("make('fakeLongestQueue', kind=c_uint64).value") / 1e6

    eventually(lambda: longest_queue_ms() <= 1)


@only_fake
def test_a_long_kernel_that_is_new_does_not_fill_the_queue(serve, cuda):
    serve()
    high, low = cuda(), cuda("--class", "batch")
    high("gpu.launch(), synchronize()")
    low("[gpu.launch(250) for _ in range(8)]")
    assert low("make('fakeLongestQueue', kind=c_uint64).value") <= 5 * 250e6


def test_one_threads_short_kernels_do_not_shut_out_anothers_long_ones(serve, cuda):
    serve()
    rival, client = cuda(), cuda()
    rival("gpu.keep_busy(1)")
    client("gpu.in_thread(lambda: [gpu.launch(0.2, PER_THREAD) for _ in range(10**6)])")

    def seconds_for_ten():
        start = time.monotonic()
        client("[gpu.launch(5) for _ in range(10)], synchronize()")
        return time.monotonic() - start

    seconds_for_ten()
    eventually(lambda: seconds_for_ten() < 0.5)


@pytest.mark.parametrize("heavy_work, light_work", [
    ("1", "1"), ("0.2", "5"), ("1, graph=True", "1"), ("1", "1, graph=True")])
def test_weights_hold(serve, cuda, heavy_work, light_work):
    serve()
    heavy, light = cuda("--weight", "75"), cuda("--weight", "25")
    heavy(f"gpu.keep_busy({heavy_work})")
    light(f"gpu.keep_busy({light_work})")
    goes_on(light)
    # A loaded machine can disturb one try, but not make equal shares look like these.
    eventually(lambda: abs(share_of_first([heavy], [light]) - 0.75) < 0.05)


def test_the_processes_of_one_program_have_one_share(het, serve, cuda):
    serve()
    first, rival = cuda("--weight", "50"), cuda("--weight", "50")
    second = Client(CLIENT, **sibling_of(first))
    second("(gpu := Gpu())")
    for each in first, second, rival:
        each("gpu.keep_busy(1)")
    eventually(lambda: (row(het, second).get("program"), row(het, second).get("weight")) == (
        first.pid, 50))

    def shares_are_halves():
        share = {each["pid"]: each["share"] for each in het.json("status")["programs"]}
        assert sum(share.values()) <= 1 + 1e-9
        return abs(share[first.pid] + share[second.pid] - 0.5) < 0.05 and share[rival.pid] > 0.45

    eventually(shares_are_halves)
    second.finish()


def test_a_child_by_fork_is_governed_and_leaves_its_parent_alone(het, serve, cuda):
    serve()
    parent = cuda("--class", "batch", gpu=False)
    child = "(gpu := Gpu(), gpu.launch(), time.sleep(100), os._exit(0))"
    pid = parent(f"os.fork() or {child}")
    try:
        shown = eventually(lambda: next(
            (each for each in het.json("status")["programs"] if each["launches"]), None))
    finally:
        os.kill(pid, signal.SIGKILL)
    assert (shown["pid"], shown["program"], shown["class"]) == (pid, parent.pid, "batch")
    parent("(gpu := Gpu()).keep_busy(1)")
    goes_on(parent)
    assert parent("os.waitpid(os.fork() or ctypes.CDLL(None).exit(0), 0)[1]") == 0
    goes_on(parent)
    assert row(het, parent)["launches"]


@pytest.mark.parametrize("mode", range(3))
def test_capture_goes_on_while_held_and_while_another_thread_launches(het, serve, cuda, mode):
    serve(STRICT)
    high, low = held_beside(cuda)
    low("gpu.keep_busy(0.5)")
    eventually(lambda: row(het, low).get("state") == "held")
    low(f"gpu.capture(1, 50, {mode})")
    high("gpu.stop(), gpu.launch()")
    # Its own launches, which a capture allows on other streams, make this thread poll too.
    low("gpu.stop(), (other := new_stream())")
    low("gpu.in_thread(lambda: [gpu.launch(0.5, PER_THREAD) for _ in range(200)])")
    low(f"(graph := gpu.capture(1, 100, {mode}, lambda: gpu.launch(0.5, other))), gpu.stop()")
    low("call('cuGraphLaunch', graph, other), synchronize(other)")


def test_a_kernel_may_wait_for_a_later_one(serve, cuda, flags):
    serve()
    high, low = cuda(), cuda("--class", "batch")
    high("gpu.launch(), synchronize()")
    low("gpu.keep_busy(1)")
    goes_on(low)
    low("gpu.stop(), gpu.wait_for_later_kernels(2)")

    def no_longer_waits():
        high("gpu.launch(), synchronize()")
        return low("gpu.wait_for_later_kernels(5)") < 0.09

    eventually(no_longer_waits)


@pytest.mark.parametrize("options", [("--class", "batch"), ("--weight", "10")])
def test_processes_may_wait_for_each_other(serve, cuda, flags, options):
    serve()
    first, second = cuda(), cuda(*options)
    first.tell("gpu.take_turns(5, True)")
    second("gpu.take_turns(5, False)")
    assert first.answer() is None and first("gpu.flags[10]") == 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_others_go_on_soon_after_a_client_is_killed_or_stopped(het, serve, cuda, fate):
    serve(STRICT)
    chance = random.Random(fate)

    def delay():
        high, low = held_beside(cuda)
        low.tell("gpu.launch(), synchronize(), time.monotonic()")
        was_held = not low.has_answered(chance.uniform(0.3, 0.4))
        high.process.send_signal(fate)
        signalled = time.monotonic()
        resumed = low.answer()[2]
        high.process.kill()
        low.finish()
        return resumed - signalled if was_held else math.inf

    for _ in range(2):
        eventually(lambda: delay() < 0.25)


def test_programs_run_without_the_daemon_outlive_it_and_join_the_next(het, serve, cuda):
    low = cuda("--class", "batch", stderr=subprocess.PIPE)
    assert "no effect until het-schedd serves" in low.process.stderr.readline()
    high = cuda()
    high("gpu.never_pause()")
    low("gpu.keep_busy(2)")
    goes_on(low)
    for _ in range(2):
        daemon = serve(STRICT)
        eventually(lambda: row(het, low).get("state") == "held")
        daemon.stop(signal.SIGKILL)
        goes_on(low)
    low.finish()
    assert low.process.stderr.read() == ""


def test_launches_before_the_daemon_admits_it_are_counted(het, serve, cuda):
    client = cuda()
    client("[gpu.launch() for _ in range(7)], synchronize()")
    serve()
    eventually(lambda: row(het, client).get("launches") == 7)


@only_fake
def test_a_driver_without_devices_gives_its_own_error(serve, cuda):
    serve()
    client = cuda("--gpu-memory", "1G", gpu=False, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert client("cuda.cuInit(0)") == 100
    client.finish()


def test_a_context_may_end_with_work_in_flight(het, serve, cuda):
    serve()
    client = cuda()
    for end in "Release", "Reset":
        client(f"[gpu.launch(1) for _ in range(20)], call('cuDevicePrimaryCtx{end}_v2', 0)")
        client("(gpu := Gpu())")
    client("[gpu.launch(1) for _ in range(20)], synchronize()")
    eventually(lambda: row(het, client).get("launches") == 60)
    client.finish()


@only_fake
def test_200_start_at_once(het, serve, cuda):
    serve("sharing.quantum_ms = 2")
    clients = [cuda(gpu=False) for _ in range(200)]
    for each in clients:
        each.tell("(gpu := Gpu()), [gpu.launch(0.1) for _ in range(5)], synchronize()")
    for each in clients:
        each.answer()
    eventually(lambda: [each["launches"] for each in het.json("status")["programs"]] == [5] * 200)
    for each in clients:
        each.finish()


@only_fake
def test_each_gpu_is_shared_by_itself_whatever_a_program_calls_it(het, serve, cuda):
    serve(STRICT)
    high, _ = held_beside(cuda)
    low = cuda("--class", "batch", env=os.environ | {"CUDA_VISIBLE_DEVICES": "1,0"})
    low("gpu.keep_busy(1), Gpu(1).keep_busy(1)")
    eventually(lambda: row(het, low).get("state") == "held")
    goes_on(low)
    assert rows(het, low)["gpu1"]["held_s"] == 0 and list(rows(het, high)) == ["gpu0"]


@only_fake
def test_a_budget_slows_batch_work_first(het, serve, cuda, monkeypatch):
    """The daemon is kept from NVML, so that the watts follow the load by the model."""
    with monkeypatch.context() as patch:
        patch.delenv("LD_LIBRARY_PATH")
        serve("[devices.gpu0]\nidle_watts = 100\nbusy_watts = 600\npower_budget_watts = 300")
    high, low = cuda(), cuda("--class", "batch")
    low("gpu.keep_busy(1, graph=True)")
    high("gpu.in_thread(lambda: [(gpu.launch(1), time.sleep(0.02)) for _ in range(10**4)])")
    goes_on(low)
    eventually(lambda: row(het, low).get("held_s", 0) > 2)
    eventually(lambda: 285 < het.json("status")["devices"][0]["watts"] < 315
               and het.json("status")["devices"][0]["duty"] < 0.6)
    assert row(het, high)["held_s"] == 0


@only_fake
def test_programs_are_accounted_for_and_other_processes_are_listed(het, serve, cuda, monkeypatch):
    monkeypatch.setenv("FAKE_GPU_PROCESSES", "pids")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve(f"metrics.port = {port}")
    client = cuda("--class", "batch")
    Path("pids").write_text(f"{os.getpid()}\n{client.pid}\n")
    eventually(lambda: het.json("status")["ungoverned"])
    client("gpu.allocate(64), gpu.keep_busy(1)")
    goes_on(client, 2000)
    client("gpu.stop()")
    eventually(lambda: row(het, client)["joules"] == pytest.approx(
        100 * row(het, client)["busy_s"], rel=0.15) and row(het, client)["cpu_s"])

    status = json.loads(het("top", "--json").stdout)
    [shown], [other] = status["programs"], status["ungoverned"]
    assert shown["memory_bytes"] == 64 << 20 and shown["cpu_joules"] > 0
    assert (other["pid"], other["device"], other["memory_bytes"]) == (os.getpid(), "gpu0", 5e6)
    for command in ["status"], ["top", "--frames", 1]:
        assert all(each in het(*command).stdout for each in ("ungoverned", "67.1 MB", " J "))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
    for name in "joules_total", "memory_bytes", "launches_total", "cpu_seconds_total":
        assert any(line.startswith(f"het_program_{name}{{") and f'pid="{client.pid}"' in line
                   for line in metrics.splitlines()), name
    assert f'het_ungoverned_memory_bytes{{pid="{os.getpid()}"' in metrics


@only_fake
def test_launches_that_libhet_has_counted_pass_through(het, serve, cuda):
    serve()
    client = cuda()
    client("cuda.het_shim_bypass(1), gpu.launch(), cuda.het_shim_bypass(-1), gpu.launch()")
    client.finish()
    eventually(lambda: het.json("status")["clients"] == 0)
    assert eventually(lambda: het.json("status")["devices"][0]["launches"]) == 1


@only_real
def test_a_libhet_program_is_counted_once(het, serve, cuda, program):
    serve()
    client = cuda(command=[program("het-sharing-worker").path, "gpu0/cuda"], gpu=False)
    if not program("het-sharing-worker").path.exists():
        pytest.skip("the benchmarks aren't built")
    client.tell("size 100000")
    client.process.stdout.readline()
    client.tell(f"stream 1 {time.monotonic()} {time.monotonic() + 1}")
    jobs = float(client.process.stdout.readline())
    eventually(lambda: row(het, client).get("launches", 0) > 0.9 * jobs)
    time.sleep(1)
    status = het.json("status")
    [shown] = (each for each in status["programs"] if each["device"] == "gpu0")
    assert status["clients"] == 1 and shown["launches"] < 1.5 * jobs and shown["memory_bytes"] > 0
