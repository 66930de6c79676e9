import mido
import numpy as np
import pytest

import chorus_env
from chorus_env.audio import write_midi, write_wav
from tests.support import played
from tests.viewer.listening import RATE, assert_sounds_like, notes_of, read_wav, solos


@pytest.mark.parametrize("turns", [0, 3, None])
def test_midi_holds_each_resolved_note_for_one_step(tmp_path, turns):
    episode = played(chorus_env.GAME, "random", turns=turns)
    write_midi(episode, tmp_path / "piece.mid")
    file = mido.MidiFile(tmp_path / "piece.mid")
    assert [track.name for track in file.tracks[1:]] == ["Bass", "Tenor", "Alto", "Soprano"]
    assert file.length == pytest.approx(episode.turn * 240 / episode.bpm, abs=1e-3)

    seconds, found = 0, {"note_on": [], "note_off": []}
    for message in file:
        seconds += message.time
        if message.type in found:
            found[message.type].append((round(seconds * episode.bpm / 15), message.note))
    assert sorted(found["note_on"]) == notes_of(episode)
    assert sorted(found["note_off"]) == [(column + 1, pitch) for column, pitch in notes_of(episode)]


@pytest.mark.parametrize("seed", [1, 2, 5])
def test_wav_has_the_right_pitches_at_the_right_times(tmp_path, seed):
    episode = solos(seed)
    write_wav(episode, str(tmp_path / "piece.wav"))
    assert_sounds_like(read_wav(tmp_path / "piece.wav").mean(axis=1), episode)


def test_the_densest_piece_does_not_clip(tmp_path):
    episode = chorus_env.Episode(5, bars=4)
    while episode.pending:
        episode.play({seat: {"steps": [0] * 16} for seat in episode.pending})
    write_wav(episode, tmp_path / "piece.wav")
    sound = read_wav(tmp_path / "piece.wav")
    assert abs(sound).max() > 0.3
    assert abs(np.diff(sound, axis=0)).max() < 0.2
    assert (abs(sound) > 0.999).sum() < 8


def test_an_unplayed_piece_is_a_short_silence(tmp_path):
    write_wav(chorus_env.Episode(5), tmp_path / "piece.wav")
    sound = read_wav(tmp_path / "piece.wav")
    assert 0 < len(sound) < 2 * RATE
    assert not sound.any()
