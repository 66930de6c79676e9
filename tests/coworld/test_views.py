"""A view from the far end of a socket."""

import pytest

from bridge.coworld.views import pack_view, unpack_view


@pytest.mark.parametrize("key", ["seat", "turn"])
def test_a_number_too_large_for_a_kernel_is_refused_by_name(game, key):
    episode = game.episode(0)
    packed = pack_view(game, episode.config, episode.view(0))
    assert unpack_view(game, packed)[1] == episode.view(0)
    packed["view"][key] = 2**63
    with pytest.raises(ValueError, match=f"{key} must be an integer from 0"):
        unpack_view(game, packed)


def test_every_variants_view_arrives_whole(game):
    for variant in game.config.variants.values():
        episode = game.episode(0, **variant)
        config, view = unpack_view(game, pack_view(game, episode.config, episode.view(0)))
        assert (config, view.packed) == (episode.config, episode.view(0).packed)
