"""Scouts in worker processes, whose news feeds one lore."""

from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any, Self

from shared.errors import UserError
from shared.workers import Worker, WorkerLost
from zork.explorer.lore import Lore, News
from zork.explorer.scout import Scout
from zork.explorer.world import WATCH_SECONDS
from zork.language.nouns import NounFinder
from zork.settings import ZorkSettings
from zork.story.dictionary import Dictionary
from zork.story.files import Story
from zork.story.interpreter import confine_frotz, fault_of
from zork.story.machine import limit_cpu

MOST_LOSSES = 12
"""Training stops if this many jobs running are lost to hangs or crashes."""


class Crew:
    """A story that hangs costs its worker and one job. The next job starts another worker."""

    def __init__(self, story: Story, settings: ZorkSettings, lore: Lore) -> None:
        self.story, self.settings, self.lore = story, settings, lore
        self.size = settings.workers
        self._workers: dict[int, Worker] = {}
        self._unread: dict[int, News] = {}
        self._losses = 0

    def call(self, job: str, each: Sequence[tuple[Any, ...]]) -> tuple[list[Any], int]:
        """Have each scout do a job. Returns the answers that came, and the commands given."""
        for index, arguments in enumerate(each):
            if index not in self._workers:
                self._workers[index] = Worker(_serve, self.story, self.settings, self.lore)
                self._unread[index] = []
            try:
                self._workers[index].send((self._unread[index], job, arguments))
                self._unread[index] = []
            except WorkerLost:
                fault_of(self._workers.pop(index))
        answers, steps = [], 0
        for index in [index for index in sorted(self._workers) if index < len(each)]:
            try:
                news, answer, taken = self._workers[index].receive()
            except WorkerLost:
                fault_of(self._workers.pop(index))
                continue
            self.lore.absorb(news)
            for other in self._workers.keys() - {index}:
                self._unread[other] += news
            answers.append(answer)
            steps += taken
        self._losses = 0 if answers else self._losses + 1
        if self._losses >= MOST_LOSSES:
            raise UserError(f"the interpreter keeps failing in {self.story.path}; use --agent ddqn")
        return answers, steps

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.close()


def _serve(connection: Connection, story: Story, settings: ZorkSettings, lore: Lore) -> None:
    nouns = NounFinder(Dictionary(story), settings.nouns)  # spaCy needs a working folder.
    confine_frotz()
    scout = Scout(story, settings, lore, nouns)
    while True:
        limit_cpu(0)
        news, job, arguments = connection.recv()
        lore.absorb(news)
        scout.world.steps = 0
        limit_cpu(WATCH_SECONDS)
        answer = getattr(scout, job)(*arguments)
        connection.send((lore.news, answer, scout.world.steps))
        lore.news = []
