"""A game's sound, played as it is made. Without a sound device, it is silent."""

from collections import deque
from contextlib import suppress

import numpy as np

from shared.errors import dropping_stderr
from shared.view import pygame

Sound = tuple[np.ndarray, float]
"""One view's int16 samples, of shape (count, channels), and their rate."""

CHUNK_SECONDS = 0.05
"""The mixer queues only one chunk, which must last until the next is given."""
MOST_PENDING = 12
"""Views. Older ones are dropped, so that a slow device never falls behind the picture."""


class Speaker:
    """Never waits, so the window alone sets the pace. When the samples stop, so does the sound."""

    def __init__(self, channels: int, rate: float) -> None:
        self._chunk, self._channel = CHUNK_SECONDS * rate, None
        self._pending: deque[np.ndarray] = deque(maxlen=MOST_PENDING)
        with suppress(pygame.error), dropping_stderr():  # ALSA lists every device that it lacks.
            pygame.mixer.init(round(rate), -16, channels, allowedchanges=0)
            self._channel = pygame.mixer.Channel(0)

    def play(self, samples: np.ndarray) -> None:
        """Play these after those given before."""
        if not self._channel:
            return
        self._pending.append(samples)
        # After a silence it starts a chunk ahead, so that one late view leaves no gap.
        needed = self._chunk * (1 if self._channel.get_busy() else 2)
        if sum(map(len, self._pending)) >= needed and not self._channel.get_queue():
            self._channel.queue(pygame.mixer.Sound(buffer=np.concatenate(self._pending).tobytes()))
            self._pending.clear()

    def close(self) -> None:
        """Give the device back."""
        pygame.mixer.quit()
