"""``game-agents timelapse``: a run's snapshots side by side, all playing one seed."""

import itertools
import logging
import math
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

import numpy as np

from shared.command.launch import play_result
from shared.errors import UserError, say
from shared.files import check_output
from shared.games import choose_games
from shared.results import Episode
from shared.runs import Run
from shared.settings import FIRST_UNUSED_SEED, EpisodeSeed, Positive
from shared.snapshots import find_snapshots

FRAMES_PER_SECOND = 30
HOLD_SECONDS = 2
TILE, CAPTION, GAP = (420, 346), 34, 8


def timelapse(
    run: Path, file: Path, seed: EpisodeSeed = FIRST_UNUSED_SEED, seconds: Positive = 40
) -> None:
    """Show an agent getting better: its snapshots side by side, all playing one seed.

    Args:
        run: A run folder.
        file: The .mp4 or .gif to write.
        seed: The episode that each snapshot plays.
        seconds: If the longest episode lasts longer than this, all are sped up alike.
    """
    check_output(file, ".mp4", ".gif")
    opened = Run.open(run)
    (game,) = choose_games(opened.game)
    if not (snapshots := find_snapshots(opened)):
        raise UserError(f"{run} has no snapshots; give the folder that train.py wrote")
    say(f"Playing {len(snapshots)} snapshots on seed {seed}.")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        videos, stop = {step: Path(scratch, f"{step}.mp4") for step in snapshots}, Event()

        def record(step: int) -> Episode:
            flags = ["--model", snapshots[step], "--seed", seed, "--record", videos[step]]
            return play_result(game.name, flags, stop).episodes[0]

        threads = stack.enter_context(ThreadPoolExecutor(min(os.cpu_count() or 1, 3)))
        stack.callback(stop.set)
        tiles = []
        for step, episode in zip(snapshots, threads.map(record, snapshots), strict=True):
            tiles.append(stack.enter_context(closing(Tile(videos[step], step, episode))))
            say(f"{tiles[-1].name}: {tiles[-1].outcome}")
        _compose(tiles, file, seconds)
    say(f"Wrote {file}.")


class Tile:
    """One snapshot's recording, read forwards."""

    def __init__(self, video: Path, step: int, episode: Episode) -> None:
        import imageio_ffmpeg

        from shared.view import GAME_AREA

        self.name = f"Step {step:,}" if step else "Untrained"
        self.success = episode.success
        self.outcome = f"{'success, ' * bool(episode.success)}score {episode.score:.3g}"
        left, top, width, height = GAME_AREA
        crop = f"crop={width}:{height}:{left}:{top},scale={TILE[0]}:{TILE[1]}:flags=area"
        logging.getLogger("imageio_ffmpeg").setLevel(logging.ERROR)  # It warns of any resizing.
        self._frames = imageio_ffmpeg.read_frames(str(video), output_params=["-vf", crop])
        self._frame, self._read, about = b"", 0, next(self._frames)
        self.fps, self.seconds = about["fps"], about["duration"]

    def frame(self, seconds: float) -> bytes:
        """The picture at that time, or the last one."""
        wanted = int(seconds * self.fps) + 1
        for frame in itertools.islice(self._frames, wanted - self._read):
            self._frame = frame
        self._read = wanted
        return self._frame

    def close(self) -> None:
        """End the decoder."""
        self._frames.close()


def _compose(tiles: list[Tile], file: Path, most_seconds: float) -> None:
    from shared.recording import Recorder

    with Recorder(file, FRAMES_PER_SECOND) as recorder:
        for picture in _pictures(tiles, most_seconds):
            recorder.add(picture)


def _pictures(tiles: list[Tile], most_seconds: float) -> Iterator[np.ndarray]:
    from shared.view import BACKGROUND, DIM, GAIN, pixels, pygame, text

    columns = 2 if len(tiles) == 4 else min(len(tiles), 3)
    width, height = TILE[0] + GAP, TILE[1] + CAPTION
    canvas = pygame.Surface((columns * width + GAP, math.ceil(len(tiles) / columns) * height + GAP))
    longest = max(tile.seconds for tile in tiles)
    speed = max(longest / most_seconds, 1)
    for number in range(round((longest / speed + HOLD_SECONDS) * FRAMES_PER_SECOND)):
        canvas.fill(BACKGROUND)
        moment = number * speed / FRAMES_PER_SECOND
        for index, tile in enumerate(tiles):
            left, top = GAP + index % columns * width, index // columns * height
            picture = pygame.image.frombuffer(tile.frame(moment), TILE, "RGB")
            canvas.blit(picture, (left, top + CAPTION))
            canvas.blit(text(tile.name, 26), (left, top + 12))
            ended, colour = moment >= tile.seconds - 1, GAIN if tile.success else DIM
            note = tile.outcome if ended else f"{speed:.2g}× speed" * (speed > 1.05)
            words = text(note, 24, colour if ended else DIM)
            canvas.blit(words, words.get_rect(topright=(left + TILE[0], top + 13)))
        yield pixels(canvas)
