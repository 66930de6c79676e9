"""`cogsuite bench`."""

import json
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Annotated

from typer import Option

from bridge.bench import first_game, measure, served, tables, workloads
from bridge.bench.workloads import Workload
from bridge.cli import options
from cogsuite.core.byte_features import NoBytes
from cogsuite.core.episode import Json
from cogsuite.core.game import Game
from cogsuite.core.registry import game_names, load_game
from cogsuite.kernels import always_compile

SIZES = (4096, 16384, 65536)
RPS, POKER = "PettingZoo rps", "TextArena Kuhn poker"
# A batch is set beside the pgx game nearest to it in the size of its observations.
PGX_PEERS = {"tribunal": "kuhn_poker", "chorus": "connect_four"}
BATCHES = {"float32": "batch", "uint8": "batch in bytes"}


def bench(
    rounds: Annotated[int, Option(min=1, help="Interleaved rounds; medians are shown")] = 7,
    peers: Annotated[bool, Option(help="Run other suites too; needs the bench extra")] = True,
    scaling: Annotated[
        bool, Option(help="Measure threads, memory, compiling and larger batches")
    ] = True,
    threads: Annotated[int, Option(min=2, help="The threads to compare with one")] = 2,
    as_json: options.AsJson = False,
) -> None:
    """Measure decisions per CPU-second on one core, beside peers in the same run.

    Example: cogsuite bench --rounds 11
    """
    always_compile()
    report = {"scaling": _scaling(rounds, threads) if scaling else []}
    with measure.one_core():
        report["speed"] = _speed(rounds, peers)
    if scaling:
        games = map(load_game, game_names())
        report["first_game"] = [
            r for g in games for r in first_game.cold_and_warm(g, min(rounds, 3))
        ]
    if as_json:
        print(json.dumps(report, indent=2))
        return
    for table in tables.of(report, threads):
        options.console().print(table)


def _speed(rounds: int, with_peers: bool) -> list[Json]:
    jobs: dict[str, Workload] = {}
    against = []
    for name in game_names():
        kinds: list[tuple[str, Callable[[Game], Workload], str]] = [
            (BATCHES[dtype], partial(workloads.batch, dtype=dtype), f"pgx {PGX_PEERS.get(name)}")
            for dtype in _dtypes(load_game(name))
        ]
        kinds += [
            ("numeric parallel", workloads.numeric_parallel, RPS),
            ("language parallel", workloads.language_parallel, POKER),
        ]
        for kind, workload, peer in kinds:
            jobs[f"{name} {kind}"] = workload(load_game(name))
            against.append((f"{name} {kind}", peer))
        floor = f"writing {name}'s observations"
        jobs[floor] = workloads.bare_observations(load_game(name))
        ours, bare = f"{name} train_bridge", f"json.dumps of {name}'s replies"
        jobs[ours], jobs[bare] = served.bridge_and_bare_json(load_game(name))
        against += [(f"{name} batch", floor), (ours, bare)]
    if with_peers:
        jobs |= _peers() | (learners := _learners())
        against += zip(list(learners)[::2], list(learners)[1::2], strict=True)
    # By kind, so that each runs next to its peer and the machine has little time to drift.
    against.sort(key=lambda pair: pair[0].split()[1])
    rates = measure.rates({n: jobs[n] for pair in against for n in pair if n in jobs}, rounds)
    return [
        {"game": ours.split()[0], "ours": ours, "rate": median(rates[ours])}
        | (
            {"peer": peer, "peer_rate": median(rates[peer])}
            | {"ratio": measure.ratio(rates[ours], rates[peer])}
            if peer in rates
            else {}
        )
        for ours, peer in against
    ]


def _peers() -> dict[str, Workload]:
    try:
        from bridge.bench import peers
    except ModuleNotFoundError as error:
        options.console(stderr=True).print(f"No peers: {error}")
        return {}
    batches = {f"pgx {name}": peers.pgx_batch(name) for name in PGX_PEERS.values()}
    return batches | {RPS: peers.rock_paper_scissors(), POKER: peers.text_poker()}


def _learners() -> dict[str, Workload]:
    """For each game, ours and then its peer."""
    try:
        from bridge.bench import learning
    except ModuleNotFoundError as error:
        options.console(stderr=True).print(f"No learners: {error}")
        return {}
    jobs = {}
    for game in map(load_game, game_names()):
        jobs[f"{game.name} learning"] = learning.ours(game)
        jobs[f"SB3's PPO on {game.name}"] = learning.stable_baselines(game)
    return jobs


def _scaling(rounds: int, threads: int) -> list[Json]:
    return [
        _scaling_row(game, dtype, games, rounds, threads)
        for game in map(load_game, game_names())
        for dtype in _dtypes(game)
        for games in SIZES
    ]


def _scaling_row(game: Game, dtype: str, games: int, rounds: int, threads: int) -> Json:
    rate = measure.rates({"": workloads.batch(game, games, laps=2, dtype=dtype)}, rounds)[""]
    row = {"game": game.name, "dtype": dtype, "games": games, "rate": median(rate)}
    row["bytes_a_game"] = measure.bytes_a_game(game, games, dtype)
    if games == workloads.BATCH_GAMES:
        row["thread_gain"] = measure.thread_gain(game, threads, rounds, dtype)
        row["compile_seconds"] = measure.compile_seconds(game, dtype)
    return row


def _dtypes(game: Game) -> list[str]:
    try:
        workloads.batch(game, 64, laps=1, dtype="uint8")
    except NoBytes:
        return ["float32"]
    return list(BATCHES)
