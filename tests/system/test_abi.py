# SPDX-License-Identifier: MIT
"""What has been released stays as it is, and what is new is recorded."""
import re
import shutil

import pytest

import abi

RECORDED = set((abi.TOP / "tests/system/abi.txt").read_text().splitlines()[1:])


@pytest.fixture(scope="module")
def symbols(pytestconfig):
    return set(abi.symbols(pytestconfig.getoption("programs") / "../lib/libhet.so"))


@pytest.fixture(scope="module")
def facts(symbols):
    return symbols | set(abi.declarations(abi.TOP / "libhet/include", abi.TOP / "uapi"))


def test_nothing_has_changed(facts):
    assert sorted(RECORDED - facts) == []


def test_all_is_recorded(facts):
    assert sorted(facts - RECORDED) == [], "add these to abi.txt"


def test_just_the_declared_functions_are_exported(facts):
    text = "\n".join(facts)
    assert (set(re.findall(r"^function .*?(het_\w+) \(", text, re.M))
            == set(re.findall(r"^symbol (\w+)@@HET_", text, re.M)) != set())


@pytest.mark.parametrize(
    "file, old, new, lost",
    [
        ("uapi/het_accel.h", "__u32 units;", "__u64 units;", "struct drm_het_info: at 4"),
        (
            "uapi/het_accel.h",
            "\tDRM_HET_CANCEL,",
            "\tDRM_HET_NEW,\n\tDRM_HET_CANCEL,",
            "constant DRM_IOCTL_HET_CANCEL",
        ),
        (
            "include/het/het.h",
            "het_arg_f32(float",
            "het_arg_f32(double",
            "function het_arg het_arg_f32",
        ),
    ],
)
def test_a_break_shows(folder, symbols, file, old, new, lost):
    shutil.copytree(abi.TOP / "libhet/include", "include")
    shutil.copytree(abi.TOP / "uapi", "uapi")
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    missing = RECORDED - symbols - set(abi.declarations(folder / "include", folder / "uapi"))
    assert any(fact.startswith(lost) for fact in missing)
