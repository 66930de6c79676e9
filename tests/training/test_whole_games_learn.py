"""The loss, the masks and the advantages together teach an advocate to read its hand."""

import pytest

from tests.integrations.learning_advocate import exact_regret, save_novice, save_trained


@pytest.mark.slow
def test_whole_games_halve_an_advocates_exact_regret(tiny_model, tmp_path):
    novice = save_novice(tiny_model, tmp_path)
    trained = save_trained(novice, tmp_path / "trained")
    # To show every card, or none, or any at random, is no way to pass.
    blind = "keeps:none", "keeps:-3..+3", "random", f"hf:{novice}?max_tokens=2"
    assert exact_regret(f"hf:{trained}?max_tokens=2") < min(map(exact_regret, blind)) / 2
