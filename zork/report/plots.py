"""Pictures: Deep-Zork's plots of a run, a map of the word vectors, and the explorer's map."""

import csv
import itertools
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shared.errors import UserError
from shared.pictures import picture
from shared.runs import Run
from shared.training import training_seed
from zork.env import ZorkEnv
from zork.language.vectors import WordVectors
from zork.report.turn_log import TURNS

PLOTS = "plots.png"
RANDOM_EPISODES = 30
Names = dict[int, str]
Exits = dict[int, dict[int, str]]
BEARINGS = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
BEARINGS |= {
    first + second: (BEARINGS[second][0], BEARINGS[first][1])
    for first, second in itertools.product(("north", "south"), ("east", "west"))
}


def draw_plots(run: Run, env: ZorkEnv, turns: int) -> bool:
    """Write ``plots.png``, if any turn was logged. The random baseline plays in ``env``."""
    if not run.file(TURNS).exists():
        return False
    returns: defaultdict[str, float] = defaultdict(float)
    points: dict[str, int] = {}
    commands: Counter[str] = Counter()
    logged = []
    with run.reading(), run.file(TURNS).open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            if not row.get("score"):  # A crash may have cut the last row short.
                continue
            returns[row["game"]] += float(row["reward"])
            points[row["game"]] = int(row["score"])
            commands[row["command"]] += 1
            logged.append((int(row["step"]), float(row["reward"])))
    if not logged:
        return False
    env.turns = turns
    random_returns, random_points = _random_episodes(env, min(len(points), RANDOM_EPISODES)).T
    steps, rewards = np.array(logged).T

    with picture(run.file(PLOTS), 11, 7) as figure:
        figure.suptitle(f"The logged training games, on {env.story.title}")
        (by_return, by_points), (by_turn, by_command) = figure.subplots(2, 2)
        _against_random(by_return, "Shaped return", list(returns.values()), random_returns)
        _against_random(by_points, "Game points", list(points.values()), random_points)
        for label, chosen in (("above 0", rewards > 0), ("0 or less", rewards <= 0)):
            by_turn.plot(steps[chosen], rewards[chosen], ".", markersize=2, label=label)
        by_turn.set(title="Reward by turn", xlabel="step", yscale="symlog")
        by_turn.yaxis.set_major_formatter("{x:g}")
        by_turn.legend()
        by_command.barh(*zip(*reversed(commands.most_common(10)), strict=True))
        by_command.set(title="The ten commonest commands", xlabel="uses")
    return True


def _against_random(axes: Any, title: str, values: list[Any], random: np.ndarray) -> None:
    axes.plot(range(1, len(values) + 1), values, ".-", linewidth=0.7, label="agent")
    axes.axhline(random.mean(), color="C1", label=f"random: mean and range of {len(random)} games")
    axes.axhspan(random.min(), random.max(), color="C1", alpha=0.15)
    axes.set(title=title, xlabel="game")
    axes.legend()


def _random_episodes(env: ZorkEnv, count: int) -> np.ndarray:
    rng, results = np.random.default_rng(0), []
    for _ in range(count):
        env.reset(seed=training_seed(rng))
        while not env.done:
            candidates = env.candidates()
            env.step(candidates[rng.integers(len(candidates))])
        results.append((env.episode_return, env.score))
    return np.array(results)


def draw_word_map(vectors: WordVectors, count: int, path: Path) -> None:
    """Draw the commonest words, with those that begin commands in a colour of their own."""
    from sklearn.manifold import TSNE

    words = vectors.words[:count]
    if len(words) < 4:
        raise UserError("a map needs at least 4 words; raise --words or use a larger corpus")
    verbs = {form.split()[0] for form in vectors.forms}
    with picture(path, 12, 12) as figure:
        layout = TSNE(perplexity=min(30, len(words) / 3), init="pca", random_state=0)
        points = layout.fit_transform(vectors.vectors[:count].astype(np.float32))
        axes = figure.add_subplot(title="Word2Vec by t-SNE; red words begin commands")
        colours = ["C3" if word in verbs else "C0" for word in words]
        axes.scatter(points[:, 0], points[:, 1], s=6, c=colours)
        for word, point, colour in zip(words, points, colours, strict=True):
            axes.annotate(word, point, xytext=(3, 2), textcoords="offset points", color=colour)
        axes.set_axis_off()


def draw_map(
    path: Path, title: str, names: Names, exits: Exits, route: Sequence[int], points: Counter[int]
) -> None:
    """Rooms that are few moves apart lie near each other, turned to agree with the compass."""
    rooms = sorted({*names, *route, *exits, *itertools.chain(*exits.values())})
    places = dict(zip(rooms, _lay_out(rooms or [0], exits), strict=False))

    side = max(1.25 * len(rooms) ** 0.5, 6)
    with picture(path, 1.35 * side, 0.85 * side) as figure:
        axes = figure.add_subplot()
        axes.set_title(f"{len(rooms)} rooms found in {title}. Gold: where it scores")
        axes.set_axis_off()
        for room, ways in exits.items():
            for other in ways:
                axes.plot(*zip(places[room], places[other], strict=True), color="0.8", lw=0.7)
        for room, other in set(itertools.pairwise(route)):
            axes.plot(*zip(places[room], places[other], strict=True), color="C3", lw=1.6)
        for room, (x, y) in places.items():
            label = textwrap.fill(names.get(room, "?")[:40], 12)
            colour = "gold" if points[room] else "mistyrose" if room in route else "white"
            box = {"boxstyle": "round", "facecolor": colour, "edgecolor": "0.5"}
            label += f"\n+{points[room]}" if points[room] else ""
            axes.text(x, y, label, ha="center", va="center", fontsize=7, bbox=box)
        axes.margins(0.06)


def _lay_out(rooms: list[int], exits: Exits) -> np.ndarray:
    """Stress majorisation of the walking distances, and then one room to a cell of a grid."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse.csgraph import shortest_path

    count, index = len(rooms), {room: number for number, room in enumerate(rooms)}
    links, bearings = np.zeros((count, count)), []
    for room, ways in exits.items():
        for other, command in ways.items():
            both_ways = room in exits.get(other, {})
            links[index[room], index[other]] = 1 if both_ways else 4
            if command in BEARINGS:
                bearings.append((index[room], index[other], *BEARINGS[command]))
    apart = np.minimum(shortest_path(links, directed=False), count) + np.eye(count)
    weights = (apart**-2 * (1 - np.eye(count)))[..., None]
    centred = (np.eye(count) - 1 / count) @ apart**2 @ (np.eye(count) - 1 / count)
    xy = np.random.default_rng(0).normal(0, 0.1, (count, 2))
    xy[:, :count] += count**0.5 * 3 * np.linalg.eigh(centred)[1][:, :2]
    for _ in range(300 if count > 1 else 0):
        gaps = xy[:, None] - xy
        pulled = xy + gaps * (apart / (np.linalg.norm(gaps, axis=2) + 1e-9))[..., None]
        xy = (weights * pulled).sum(axis=1) / weights.sum(axis=1)
    if bearings:
        table = np.array(bearings)
        left, _, right = np.linalg.svd((xy[table[:, 1]] - xy[table[:, 0]]).T @ table[:, 2:])
        xy = xy @ left @ right
    side = int(1.45 * count**0.5) + 1
    xy = (xy - xy.min(axis=0)) / (np.ptp(xy, axis=0) + 1e-9) * (side - 1)
    cells = np.array(list(itertools.product(range(side), repeat=2)))
    return cells[linear_sum_assignment(((xy[:, None] - cells) ** 2).sum(axis=2))[1]]
