"""The scale that a melody moves in, judged from its notes."""

import numpy as np

from transphrase.melody import Ints, Melody

MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_DEGREE = np.array([0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6])
"""The degree of each semitone above the tonic: sharp 1, 4 and 5, flat 3 and 7."""
_FIT = np.array([110, 0, 104, 0, 108, 100, 10, 108, 10, 106, 5, 100])
SCALE_FITS = np.array([np.roll(_FIT, tonic) for tonic in range(12)])


def major_tonic(melody: Melody) -> int:
    """The pitch class of the major scale that holds most of the melody's time."""
    return int((SCALE_FITS @ np.bincount(melody.pitch % 12, melody.duration, 12)).argmax())


def scale_steps(pitch: Ints, tonic: int) -> Ints:
    """Morphetic pitch: steps of the scale, seven to the octave.

    >>> scale_steps(np.array([60, 62, 66, 72]), tonic=0).tolist()
    [35, 36, 38, 42]
    """
    octave, semitone = np.divmod(pitch - tonic, 12)
    steps: Ints = 7 * octave + _DEGREE[semitone]
    return steps


def step_pitches(steps: Ints, tonic: int) -> Ints:
    """The MIDI numbers of steps of the scale."""
    octave, degree = np.divmod(steps, 7)
    pitch: Ints = tonic + 12 * octave + MAJOR_SCALE[degree]
    return pitch
