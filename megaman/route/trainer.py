"""``--task route``: search until the orb is touched, then search again for a shorter way."""

import numpy as np

from megaman.console import buttons
from megaman.console.cartridge import Cartridge, Stage
from megaman.crew import Crew
from megaman.route.archive import Archive
from megaman.route.routes import load_route, read_presses
from megaman.route.scout import Scout, pack, unpack
from megaman.settings import MegaManSettings
from shared.checkpoints import Tree
from shared.errors import Arguments, say
from shared.training import Training

TRIES_AN_UPDATE = 16
PATIENCE = 1200
"""A search for a shorter way gives up when the horizon has waited for this many tries."""
RUN_UP = 600
"""An unfinished route is taken up this many frames before its end."""
LEAST_SHARE = 0.05
"""A search for a shorter way takes up at least this much of the route's end."""
LEAD = 30
"""The horizon waits for the search rather than get more than this many frames beyond it."""


class Searcher:
    """The archive of the search under way, and the best route so far."""

    def __init__(self, settings: MegaManSettings, scout: Scout) -> None:
        self.settings, self.scout = settings, scout
        self.generator = np.random.default_rng(settings.seed)
        self.first_frame = buttons.length(scout.start.presses)
        self.route = scout.start.presses
        """The shortest clear or, until there is one, the way that gets farthest."""
        self.cleared = False
        self.least_ahead = 0.0
        self.fruitless = 0
        """Tries since the search last got farther, or was ahead of the horizon."""
        self._begin(self.route)

    def update(self, crew: Crew) -> tuple[int, dict[str, float]]:
        """Make a few tries. Returns the steps taken, and figures to log."""
        steps, clears = 0, []
        for _ in range(TRIES_AN_UPDATE):
            chosen = [self.archive.choose() for _ in range(crew.size)]
            orders = [
                (node.snapshot, int(self.generator.integers(2**32)), self.archive.failures(place))
                for place, node in chosen
            ]
            answers = crew.call("explore", orders)
            for (place, node), (finds, taken) in zip(chosen, answers, strict=True):
                steps, self.fruitless = steps + taken, self.fruitless + 1
                trail = self.archive.add(finds, node)
                if finds and finds[-1].cleared:
                    clears.append(self.archive.presses(trail))
                elif place.ahead < self.least_ahead:
                    self.least_ahead, self.fruitless = place.ahead, 0
                    if not self.cleared:
                        self.route = self.archive.presses(node.trail)
        figures = {"screen": place.cell[0], "health": place.health, "frames_ahead": place.ahead}

        if clears:
            self.route = min([self.route] * self.cleared + clears, key=buttons.length)
        # What lies beyond the horizon has been rushed, so even a clear there can be bettered.
        if rushed := self.archive.horizon > self.least_ahead:
            self.fruitless = 0
        if clears and not rushed:
            self._begin_again(from_the_start=not self.cleared)
        elif not self.cleared:
            self.archive.move_horizon(0)
        elif self.fruitless > PATIENCE:
            self._begin_again(from_the_start=False)
        else:
            stride = TRIES_AN_UPDATE * crew.size * 60 / self.settings.search.care
            self.archive.move_horizon(max(self.archive.horizon - stride, self.least_ahead - LEAD))
        return steps, (
            {"route_frames": buttons.length(self.route)} if self.cleared else {}
        ) | figures

    def _begin_again(self, *, from_the_start: bool) -> None:
        """Keep the route up to some frame, and search the rest afresh and with care.

        Cutting out a detour would change every later enemy's timing, so nothing after it can stay.
        """
        self.cleared = True
        first, last = self.first_frame, buttons.length(self.route)
        # A pass over the end alone is quick, so it is drawn more often.
        share = 1 if from_the_start else LEAST_SHARE ** self.generator.random()
        self._begin(buttons.first_frames(self.route, last - int(share * (last - first))))

    def _begin(self, presses: buttons.Presses) -> None:
        search, root = self.settings.search, self.scout.after(presses)
        self.archive = Archive(search.shortening if self.cleared else search.clearing, search.greed)
        self.archive.add([root])
        self.archive.move_horizon(root.place.ahead if self.cleared else 0)
        self.least_ahead, self.fruitless = root.place.ahead, 0

    def model(self) -> Tree:
        """Only buttons: nothing of the cartridge is in a route."""
        return {"buttons": np.array(self.route, np.int32), "cleared": self.cleared}

    def load_model(self, model: Tree) -> None:
        """Shorten another run's clear, or go on from where it got to."""
        self.route = self.scout.first_life(read_presses(model))
        if self.scout.console.state().cleared:
            self._begin_again(from_the_start=True)
        else:  # Its last state may be doomed.
            frames = buttons.length(self.route) - RUN_UP
            self._begin(buttons.first_frames(self.route, max(frames, self.first_frame)))

    def state(self) -> Tree:
        """For a checkpoint."""
        return self.model() | {
            "least_ahead": self.least_ahead,
            "fruitless": self.fruitless,
            "archive": self.archive.state(),
            "base": self.scout.start.snapshot,
            "generator": self.generator.bit_generator.state,
        }

    def restore(self, state: Tree) -> None:
        """Go on from a checkpoint."""
        self.route, self.cleared = read_presses(state), bool(state["cleared"])
        self._begin(self.scout.start.presses)
        self.least_ahead, self.fruitless = float(state["least_ahead"]), int(state["fruitless"])
        self.archive.restore(state["archive"])
        # A start state that was made anew need not have the very same bytes.
        if (base := self.scout.start.snapshot) != state["base"]:
            for shelf in self.archive.shelves.values():
                for node in shelf.nodes.values():
                    node.snapshot = pack(unpack(node.snapshot, state["base"]), base)
        self.generator.bit_generator.state = state["generator"]


def train(settings: MegaManSettings, cartridge: Cartridge, stage: Stage, argv: Arguments) -> None:
    """Search within the limits."""
    if settings.init and not settings.resume:
        load_route(cartridge, stage, settings.init)  # It refuses another stage's.
    searcher = Searcher(settings, Scout(cartridge, stage.name))
    with (
        Crew(Scout, [(cartridge, stage.name)] * settings.workers) as crew,
        Training("megaman", settings, searcher, argv=argv, checksum=cartridge.checksum) as training,
    ):
        with training.untimed():
            crew.call("after", [(searcher.scout.start.presses,)] * crew.size)  # The workers start.
        while training.proceed() and (settings.search.shorten or not searcher.cleared):
            before = searcher.route
            steps, figures = searcher.update(crew)
            training.step += steps
            training.log(figures)
            if searcher.cleared and searcher.route is not before:
                frames = buttons.length(searcher.route)
                training.keep_best(-frames)
                say(f"{training.seconds:.0f} s  a clear in {frames:,} frames from power-on")
        if not searcher.cleared:
            say("No clear yet. The run plays as far as it got, and --resume goes on searching.")
