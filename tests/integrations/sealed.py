"""A machine with no network but loopback, for Ray, which listens on every address that it finds.

It is a set of Linux namespaces, and needs no root. Whatever runs in it ends when it does.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support import command

HEAD = "127.0.0.1:6379"
SECONDS = 300  # for any one command; only a hang takes that long
_UNSHARE = "unshare --map-root-user --net --pid --fork --mount-proc --kill-child"
# The first process lasts as long as its input, so even a killed test run leaves nothing behind.
_FIRST = "ip link set lo up && ip -brief link && echo && read line"


class Sealed:
    def __enter__(self):
        self.home = Path(tempfile.mkdtemp(prefix="ray"))  # short, as Ray keeps sockets in it
        self.variables = {key: value for key, value in os.environ.items() if key[:4] != "RAY_"}
        self.variables |= {
            "HOME": str(self.home),
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "RAY_TMPDIR": str(self.home),
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        self._first = subprocess.Popen(
            [*_UNSHARE.split(), "sh", "-c", _FIRST],
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        links = [
            line.split()[0] for line in iter(lambda: self._first.stdout.readline().strip(), "")
        ]
        assert links == ["lo"], "these tests need user namespaces, util-linux and iproute2"
        return self

    def __exit__(self, *_):
        self._first.communicate(timeout=SECONDS)
        shutil.rmtree(self.home)

    def start(self, *line, cwd=None, variables=None, stderr=subprocess.PIPE):
        (first,) = psutil.Process(self._first.pid).children()
        enter = f"nsenter --target {first.pid} --user --preserve-credentials --net --pid --mount"
        return subprocess.Popen(
            [*enter.split(), f"--wd={cwd or self.home}", *map(str, line)],
            env=self.variables | (variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    def run(self, *line, **options):
        return finish(self.start(*line, **options))

    def python(self, *line, **options):
        return self.run(sys.executable, *line, **options)

    @contextmanager
    def node(self, *options, hidden, variables=None):
        """A Ray node that finds the folder `hidden` empty, as another machine would."""
        hide = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden
        ray = command("ray"), "start", "--block", "--disable-usage-stats", *options
        variables = {"PYTHONUNBUFFERED": "1", **(variables or {})}
        memory = f"--object-store-memory={2**28}"
        with self.start(*hide, *ray, memory, variables=variables, stderr=subprocess.STDOUT) as node:
            try:
                said = ""
                while "Ray runtime started" not in said:
                    said += (line := node.stdout.readline())
                    assert line, said
                yield node
            finally:
                kill(node)

    def head(self, **options):
        self.run(command("ray"), "get-auth-token", "--generate")  # into this machine's own home
        head = "--head", "--port=6379", "--num-cpus=0", "--include-dashboard=false"
        return self.node(*head, **options)

    def worker(self, **options):
        return self.node(f"--address={HEAD}", "--num-cpus=1", **options)


def finish(process):
    out, errors = process.communicate(timeout=SECONDS)
    assert process.returncode == 0, errors
    return out


def kill(process):
    """With all that it has started, and no warning, as when a machine loses power."""
    if process.poll() is None:
        for each in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait(SECONDS)
