"""The same seeds and actions give what they always have, or the env's version must go up."""

import json

import pytest

import cogsuite
from tests.promises import FROZEN, GAMES
from tests.promises.traces import CASES, SETTINGS, hashes_of

HASHES = json.loads((FROZEN / "envs.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_an_env_gives_the_same_observations_masks_and_rewards(case):
    assert hashes_of(case) == HASHES[case]


@pytest.mark.parametrize("name", GAMES)
def test_every_variant_has_its_hashes(name):
    assert cogsuite.load_game(name).config.variants.keys() <= SETTINGS[name].keys()
