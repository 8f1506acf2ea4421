# SPDX-License-Identifier: MIT
"""Prints what programs are compiled against, a fact a line: the source of abi.txt."""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
OURS = re.compile(r"(drm_(ioctl_)?)?het_", re.I)


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def symbols(library):
    names = [
        line.split()[-1] for line in output("nm", "-D", "--defined-only", library).splitlines()
    ]
    return [f"symbol {name}" for name in names]


def layouts(debug_object):
    struct = None
    for line in output("pahole", "--suppress_aligned_attribute", debug_object).splitlines():
        line = " ".join(line.split())
        if start := re.fullmatch(r"struct (\w+) \{", line):
            struct = start[1] if OURS.match(start[1]) else None
        elif struct and (field := re.fullmatch(r"(.*); /\* (\d+) (\d+) \*/", line)):
            yield f"struct {struct}: at {field[2]}, {field[3]} bytes: {field[1]}"
        elif struct and (size := re.match(r"/\* size: (\d+)", line)):
            yield f"struct {struct}: size {size[1]}"


def declarations(include, uapi):
    headers = [include / "het/het.h", *sorted(uapi.glob("*.h"))]
    source = "".join(f'#include "{header}"\n' for header in headers)
    gcc = ["gcc", "-x", "c", *output("pkg-config", "--cflags", "libdrm").split(), "-"]
    names = re.findall(r"^#define (\w+) \S", output(*gcc, "-E", "-dM", input=source), re.M)
    for body in re.findall(r"\benum \w* ?\{(.*?)\}", output(*gcc, "-E", input=source), re.S):
        names += re.findall(r"(?:^|,)\s*(\w+)", body)
    source += '#include <stdio.h>\n#define SHOW(x) printf(_Generic((x), char *: "%s %s\\n", ' \
        'default: "%s %lld\\n"), "constant " #x, ' \
        '_Generic((x), char *: (x), default: (long long)(x)));'
    source += f"\nint main(void) {{ {' '.join(f'SHOW({n})' for n in names if OURS.match(n))} }}\n"
    with tempfile.TemporaryDirectory() as folder:
        output(*gcc, "-w", "-g", "-fno-eliminate-unused-debug-types", "-aux-info", "calls", "-o",
               "show", input=source, cwd=folder)
        calls = re.findall(r"extern (.*\bhet_\w+ \(.*);", Path(folder, "calls").read_text())
        return [*(f"function {call}" for call in calls), *layouts(f"{folder}/show"),
                *sorted(output(f"{folder}/show").splitlines())]


if __name__ == "__main__":
    print("# SPDX-License-Identifier: MIT",
          *symbols(sys.argv[1]), *declarations(TOP / "libhet/include", TOP / "uapi"), sep="\n")
