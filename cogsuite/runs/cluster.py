"""A Ray cluster as a pool of workers. A job whose node is lost runs again on another."""

import functools
import hashlib
import logging
import os
import pickle
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import cloudpickle

from cogsuite.base.errors import brief, needs_extra
from cogsuite.core.registry import our_packages
from cogsuite.runs.workers import Pool, Submit, Work, pack, run_noting_policy

with needs_extra("ray"):
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

CONNECT_SECONDS = 5
_ARITHMETIC = ("numba", "numpy")


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """To a running cluster, from one of its nodes. Leaving stops whatever we have running there.

    Until then stdout goes to stderr, as Ray's news of a lost node would land among the results.
    """
    _knock(address)
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.callback(ray.shutdown)
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        nodes = [each for each in ray.nodes() if each["Alive"] and each["Resources"].get("CPU")]
        if not nodes:
            raise ValueError(f"the Ray cluster at {address} has no CPUs; add a worker node")
        pinned = [NodeAffinitySchedulingStrategy(each["NodeID"], soft=True) for each in nodes]
        check = ray.remote(num_cpus=0)(_check_code)
        for each in [check.options(scheduling_strategy=on).remote(_code()) for on in pinned]:
            _result(each)
        yield Cluster(int(sum(each["Resources"]["CPU"] for each in nodes)))


class Cluster(Pool):
    task_seconds = 5.0  # each costs the driver up to 10 milliseconds

    @contextmanager
    def running(self, work: Work) -> Iterator[Submit]:
        # Inside a list the copy is not fetched for each job, but only when a process asks.
        copy, run = [ray.put(_pack_with_local_modules(work))], ray.remote(_run)
        unread: set[Any] = set()

        def read(task: Any) -> Any:
            result = _result(task)
            unread.remove(task)
            return result

        def submit(job: Any) -> Any:
            unread.add(task := run.remote(_code(), copy, job))
            return functools.partial(read, task)

        try:
            yield submit
        finally:
            for task in unread:
                ray.cancel(task)


def _knock(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise ValueError(f"--ray takes the head's HOST:PORT, not {brief(address)}")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise ConnectionError(f"no Ray cluster answers at {address}: {error}") from None


def _result(task: Any) -> Any:
    try:
        return ray.get(task)
    except RayTaskError as error:
        raise error.cause from error  # as if the job had run here
    except RayError as error:
        raise OSError(f"the Ray cluster could not finish a job: {error}") from None


def _pack_with_local_modules(work: Work) -> bytes:
    """No node need have a module of the working directory, so what is used of it goes along."""
    here = str(Path.cwd())
    local = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and _is_local(here, name, vars(module).get("__file__"))
    ]
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        return pack(work)
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def _is_local(here: str, name: str, file: str | None) -> bool:
    package = name.partition(".")[0]
    if not file or package in _code() or not file.startswith(os.path.join(here, package)):  # noqa: PTH118
        return False  # thousands of modules end here, so it builds no Path
    top = Path(here, package)
    return Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)


@functools.cache
def _code() -> dict[str, str]:
    """What decides a game in this process: our packages by content, and others by version."""
    found = {name: version(name) for name in _ARITHMETIC}
    for package in our_packages():
        spec, digest = find_spec(package), hashlib.sha256()
        for folder in (spec and spec.submodule_search_locations) or ():
            for path in sorted(Path(folder).rglob("*")):
                if path.suffix in (".py", ".toml", ".txt", ".npz"):
                    digest.update(path.read_bytes())
        found[package] = digest.hexdigest()[:12]
    return found


# The rest runs on the nodes.


def _check_code(wanted: dict[str, str]) -> None:
    for name, mark in wanted.items():
        if _code().get(name) != mark:
            raise ValueError(
                f"the node {socket.gethostname()} has another {name} than this machine "
                f"({_code().get(name)}, not {mark}); install the same on every node"
            )


def _run(code: dict[str, str], copy: list[Any], job: Any) -> Any:
    _check_code(code)  # a node may join at any time
    return run_noting_policy(_adopt(*copy), job)


@functools.lru_cache(maxsize=1)
def _adopt(copy: Any) -> Work:
    try:
        work: Work = pickle.loads(ray.get(copy))
    except ImportError as error:
        raise ValueError(
            f"the node {socket.gethostname()} cannot load a policy ({error}); "
            "install that on every node"
        ) from None
    return work
