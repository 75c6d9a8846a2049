"""What a program may read, when the files around it are other people's."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from manualbp.check.child import landlock
from manualbp.check.child.overlay import is_within

# An installation is known by these folders, and not by its top, where its owner's files may lie too.
INSTALLED = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "etc", "DLLs", "Lib", "Library")
SYSTEM = ("/sys", "/nix/store", "/System/Library", "/dev/zero", "/dev/random", "/dev/urandom", os.devnull)
ABOUT_ITSELF = ("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/sys")


@dataclass(frozen=True)
class Bounds:
    roots: Sequence[str] | None  # files and folders, with no link in their paths; None if anything may be read

    def allow(self, path: str) -> bool:
        if self.roots is None:
            return True
        real = os.path.realpath(path)
        return any(is_within(real, root) for root in self.roots)

    def names_in(self, folder: str) -> list[str]:
        """Of a folder that is out of bounds, only the names that lead to something within them."""
        if self.allow(folder):
            return os.listdir(folder)
        real = os.path.realpath(folder)
        leading = [Path(root).relative_to(real).parts[0] for root in self.roots or () if is_within(root, real)]
        return leading or os.listdir(folder)  # which the guard refuses


def confine(program: Path, readable: Sequence[str] | None, scratch: Path) -> Bounds:
    """Where the kernel can, it now lets this process write only in scratch, and read only within the bounds."""
    roots = None if readable is None else [os.path.realpath(p) for p in (*readable, str(scratch), *_installed())]
    works_there = any(is_within(os.path.realpath(path), landlock.SHARED_MEMORY) for path in (program, scratch))
    landlock.restrict(str(scratch), roots, shares_memory=not works_there)
    return Bounds(roots)


def _installed() -> list[str]:
    tops = [os.sep, "/usr", "/usr/local", sys.prefix, sys.base_prefix]
    if octave := shutil.which("octave-cli") or shutil.which("octave"):
        tops.append(str(Path(octave).resolve().parent.parent))
    folders = [os.path.join(top, name) for top in tops for name in INSTALLED]
    packages = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    ours = [str(Path(__file__).parents[2]), os.path.join(sys.prefix, "pyvenv.cfg")]
    windows = [os.environ["SYSTEMROOT"]] if sys.platform == "win32" else []
    return [path for path in (*folders, *packages, *ours, *windows, *SYSTEM, *ABOUT_ITSELF) if os.path.exists(path)]
