"""Finding the notes in a recording."""

import wave

import numpy as np

import chorus_env
from chorus_env.audio import SAMPLE_RATE as RATE


def solos(seed=5):
    """Four bars in which each voice has one beat to itself, so that every note stands alone."""
    episode = chorus_env.Episode(seed, bars=4)
    while episode.pending:
        moves = {}
        for seat, voice in enumerate(episode.roles):
            steps = [-1] * 16
            steps[4 * voice + episode.turn % 2] = (3 * episode.turn + 5 * voice) % 14
            moves[seat] = {"steps": steps}
        episode.play(moves)
    return episode


def notes_of(episode, voices=range(4)):
    """The column and MIDI pitch of each resolved onset, in order."""
    pitches, grid = episode.scenario()["pitches"], episode.view(0).grid[:, : episode.turn]
    return sorted(
        (16 * bar + step, pitches[voice][grid[voice, bar, step]])
        for voice, bar, step in np.argwhere(grid >= 0).tolist()
        if voice in voices
    )


def read_wav(path):
    with wave.open(str(path)) as file:
        assert (file.getframerate(), file.getsampwidth()) == (RATE, 2)
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return samples.reshape(-1, file.getnchannels()) / 2**15


def assert_sounds_like(sound, episode, voices=range(4)):
    """A note begins on each step that is louder than the last, at the spectrum's highest peak."""
    step = RATE * 15 / episode.bpm
    heard, before = [], 0
    for column in range(int(len(sound) / step)):
        samples = sound[round(column * step) : round((column + 1) * step)]
        if samples.std() > before + 1e-3:
            hertz = abs(np.fft.rfft(samples, 4 * RATE)).argmax() / 4
            heard.append((column, round(69 + 12 * np.log2(hertz / 440))))
        before = samples.std()
    assert heard == notes_of(episode, voices)
