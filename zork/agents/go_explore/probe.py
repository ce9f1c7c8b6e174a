"""Trying many commands at one node, and telling their effects from what would happen anyway."""

import functools
import re
import zlib
from collections.abc import Iterable

import numpy as np

from zork.agents.go_explore.archive import MOST_ACHIEVERS, MOST_CAUSES, variable_of
from zork.agents.go_explore.executor import Executor
from zork.agents.go_explore.facts import GLOBALS, Fact, Step
from zork.agents.go_explore.search_env import Node
from zork.language.nouns import NounFinder, name_things
from zork.language.templates import DIRECTIONS
from zork.settings import SearchSettings
from zork.story.interpreter import is_allowed

MOST_NOUNS = 24
PARSERS_GUESS = re.compile(r"\A\(.*\)\s*")
PLAIN_VERBS = 5
RARE = 24
"""A command whose response has been seen less often than this may work another time."""
SPENT, SPENT_IF_RARE = 4, 1

_is_allowed = functools.lru_cache(2**16)(is_allowed)


class Prober:
    """Finds the steps that can be taken at a node, and adds what it saw to the archive."""

    def __init__(self, executor: Executor, nouns: NounFinder, settings: SearchSettings) -> None:
        self.env, self.archive, self.reader = executor.env, executor.archive, executor.reader
        self.finder, self.settings, self.moves = nouns, settings, executor.env.moves
        self._singles = [each for each in self.archive.pruner.templates if len(each.held) == 1]

    def probe(self, node: Node, rng: np.random.Generator) -> list[Step]:
        """Try every direction and the pruner's choice. Returns the steps that had an effect."""
        env, archive, holds = self.env, self.archive, self.reader.holds
        idle = [env.step(node, "look"), env.step(node, "inventory")]
        for after in idle:
            changes = self.reader.changes(node.state, after.state)
            self._add_causes(changes, None)
            for fact in changes:  # An attribute that changes by itself on many things is noise.
                if fact.kind == "flag":
                    self._add_causes([fact._replace(subject=0)], -fact.subject)
        if node.room not in archive.names:
            archive.name_room(node.room, node.reply.room or f"Room {node.room}")
        look, inventory = (after.reply.text for after in idle)
        nouns, carried = self._nouns(node, look, inventory, idle[1])
        thrown = [s.fact for s in archive.switches(node.room) if holds(node.state, s.fact)]
        identity = [node.room, *map(tuple, thrown)] if self.settings.merge else look + inventory
        place, prune = zlib.crc32(str(identity).encode()), self.settings.prune
        commands, templates, keys = archive.pruner.choose(place, nouns, carried, rng, prune)

        mask = self._mask()
        unchanged = {self._fingerprint(each, mask) for each in (node, *idle)}
        changed, responses = [], []
        for index, command in enumerate(commands + self.moves):
            after = env.step(node, command) if _is_allowed(command) else node
            if index < len(commands):
                responses.append(_response_hash(after.reply.text[:40], command))
            differs = after.score > node.score or self._fingerprint(after, mask) not in unchanged
            if differs and not after.lost:
                facts = self.reader.changes(node.state, after.state)
                facts = [f for f in facts if f.kind == "held" or not holds(idle[1].state, f)]
                if after.room != node.room:
                    self._add_causes([fact for fact in facts if fact.kind == "var"], None)
                    # An attribute that a room gains by being entered only marks what was touched.
                    marks = [fact for fact in facts if fact[:2] == ("flag", after.room)]
                    self._add_causes([fact._replace(subject=0) for fact in marks], None)
                elif index < len(commands):
                    self._add_causes(facts, templates[index])
                changed.append((index, after, facts))

        # Which changes were noise is known only after all the tries.
        steps, effects = [], np.zeros(len(commands) + len(self.moves), bool)
        for index, after, facts in changed:
            if step := self._record(node, after, facts, nouns):
                effects[index] = step.command in ("", after.turn.command)
                steps.append(step)
            else:  # Whether putting things in a box pays depends on both, so it stays of interest.
                effects[index] = any(self._stowed(node, fact) for fact in facts)
        hashes = np.array(responses) % len(archive.response_counts)
        spent = np.where(archive.response_counts[hashes] < RARE, SPENT_IF_RARE, SPENT)
        archive.add_tries(keys, effects[: len(commands)], spent, hashes)
        return steps

    def _record(self, node: Node, after: Node, facts: list[Fact], nouns: list[str]) -> Step | None:
        archive, command, points = self.archive, after.turn.command, after.score - node.score
        if after.room != node.room:
            known = archive.exits.get(node.room, {}).get(after.room)
            if not known or (known not in DIRECTIONS and command in DIRECTIONS):
                archive.add_exit(node.room, command, after.room)
            lit = Fact("room", after.room, 1)
            step = Step(after.room, "", lit if lit in archive.plans else self.env.room_fact(after))
        elif fact := self._main_effect(node, facts, command, paid=points > 0):
            step = Step(node.room, command, fact)
            achievers = archive.achievers.get(fact, [])
            if not achievers:
                step = step if fact.kind == "paid" else self._reword(node, step, nouns)
                archive.add_achiever(step)
            elif fact.kind in ("held", "dropped", "flag"):
                step = achievers[0]._replace(room=node.room)
            elif len(achievers) < MOST_ACHIEVERS and command not in {s.command for s in achievers}:
                archive.add_achiever(step)
        else:
            return None
        if points > 0 and step.fact not in archive.points:
            archive.add_points(step.fact, points)
        return step

    def _main_effect(self, node: Node, facts: list[Fact], command: str, paid: bool) -> Fact | None:
        """The one fact that stands for a command's effect: of equals, one that is known."""
        ranks, known = {f: self._rank(node, f, paid=paid) for f in facts}, self.archive.achievers
        if ranked := [(rank, fact not in known, fact) for fact, rank in ranks.items() if rank]:
            return min(ranked)[2]
        moved = any(fact.kind == "in" for fact in facts)
        return Fact("paid", zlib.crc32(command.encode())) if paid and not moved else None

    def _rank(self, node: Node, fact: Fact, *, paid: bool) -> int | None:
        """1 for the most informative kind of fact, and nothing for one that tells nothing."""
        archive, (kind, thing, holder) = self.archive, fact
        if kind in ("held", "dropped"):
            return 1 if kind == "held" else 6
        if kind == "in":
            in_hand = self.reader.holds(node.state, Fact("held", thing))
            if in_hand or Fact("held", thing) in archive.achievers:
                # Anything can be thrown away or put in any box, so that counts only if it pays.
                stolen = archive.is_noise(Fact("in", holder, 1))
                return 2 if paid and in_hand and not stolen else None
        if archive.is_noise(fact) or self.reader.holds(self.env.opening.state, fact):
            return None
        # One value of a counter, or one place of a wandering thing, stands for them all.
        others = (known for known in archive.achievers if known[:2] == fact[:2] and known.value)
        if kind != "flag" and holder and fact not in archive.achievers and any(others):
            return None
        return {"in": 3 if holder else 2, "var": 4, "flag": 5}[kind]

    def _stowed(self, node: Node, fact: Fact) -> bool:
        held = fact.kind == "in" and self.reader.holds(node.state, Fact("held", fact.subject))
        return held and fact.value != 0 and not self.archive.is_noise(Fact("in", fact.value, 1))

    def _reword(self, node: Node, step: Step, nouns: list[str]) -> Step:
        """The usual wording: a parser lets one take a thing by eating it, or open it with straw."""
        named = [noun for noun in nouns if f" {noun} " in f"{step.command} "]
        alike = [each for each in self._singles if step.command.startswith(each.fill(""))]
        for template in self._singles[:PLAIN_VERBS] + alike:
            for noun in reversed(named):
                command = template.fill(noun)
                if self.reader.holds(self.env.step(node, command).state, step.fact):
                    return step._replace(command=command)
        return step

    def _add_causes(self, facts: Iterable[Fact], template: int | None) -> None:
        for fact in facts:
            causes = self.archive.causes.get(variable_of(fact), ())
            doubtful = fact.kind in ("var", "flag") or (fact.kind == "in" and template is None)
            if doubtful and len(causes) <= MOST_CAUSES and template not in causes:
                self.archive.add_cause(fact, template)

    def _nouns(self, node: Node, look: str, inventory: str, idle: Node) -> tuple[list[str], int]:
        """The nouns in hand, then those in sight, and how many are in hand."""
        mentions = self.finder.mentions
        seen, held = mentions(look) + mentions(node.reply.text), mentions(inventory)
        # Examining a thing, or being asked which is meant, names further things.
        for noun in sorted({noun for _, noun in seen + held})[:MOST_NOUNS]:
            seen += mentions(self.env.step(node, f"examine {noun}").reply.text)
        in_sight, in_hand = name_things(seen, held)
        moves = node.reply.moves
        counts_turns = idle.reply.moves != moves

        def names(noun: str) -> list[str]:
            """The noun, and its longer forms that mean something else, of those that are there."""
            found: dict[str, str] = {}
            longer = {f"{word} {noun}" for word, each in seen + held if word and each == noun}
            for name in (noun, *sorted(longer)):
                reply = self.env.step(node, f"examine {name}").reply
                if reply.moves != moves or not counts_turns:  # A refused command takes no turn.
                    found.setdefault(PARSERS_GUESS.sub("", reply.text).partition("\n")[0], name)
            return list(found.values())

        carried = [name for noun in in_hand for name in names(noun)][:MOST_NOUNS]
        others = [name for noun in in_sight if noun not in in_hand for name in names(noun)]
        return (carried + others)[:MOST_NOUNS], len(carried)

    def _mask(self) -> int:
        noisy = (self.archive.is_noise(Fact("var", index)) for index in range(GLOBALS))
        return int.from_bytes(b"".join(b"\0\0" if noise else b"\xff\xff" for noise in noisy))

    def _fingerprint(self, node: Node, mask: int) -> tuple[bytes, int]:
        """Equal for states that differ only in noise. Most commands need no closer look."""
        return node.state[self.reader.table], int.from_bytes(node.state[self.reader.globals]) & mask


@functools.lru_cache(2**16)
def _response_hash(start: str, command: str) -> int:
    """A hash of a response's beginning, up to where it repeats a word of the command."""
    for word in command.split():
        if len(word) > 3 and (found := start.find(word, 12)) > 0:
            start = start[:found]
    return zlib.crc32(start.encode())
