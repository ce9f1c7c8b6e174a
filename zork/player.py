"""Playing episodes with a model, a baseline or a person, and reporting on them."""

import math
import statistics
from pathlib import Path
from typing import Any

from shared.errors import UserError, fail_later, printable, say
from shared.evaluation import Episode, mean_interval, play_episodes, report
from shared.files import read_text, write_text
from shared.frameworks import configure_tensorflow
from shared.runs import Run
from shared.settings import stored_settings
from zork.env import ZorkEnv
from zork.explorer.experience import STOP
from zork.language.commands import Phrasebook
from zork.language.vectors import WordVectors
from zork.policies import FixedList, Policy, RandomPolicy
from zork.report.levels import level_shares, levels_reached, read_levels, replay_with_peeks
from zork.screen import Screen
from zork.settings import ZorkPlaySettings, ZorkSettings
from zork.story.files import Story, find_story, story_of_run
from zork.story.interpreter import playable

MODELS = Path(__file__).with_name("models")
SHIPPED = {"practice": "ddqn", "zork1": "explorer"}
"""The agent that plays each story by default. Both agents are shipped for both."""
SCORE_RANGES = {
    "practice": (0, 90),
    "zork1": (-30, 350),
    "zork2": (-math.inf, 400),
    "zork3": (0, 7),
}
"""A death in Zork I costs 10 points, and the third is the last."""


def play(settings: ZorkPlaySettings) -> None:
    """Play the episodes that the flags ask for."""
    if settings.record and settings.record.suffix.lower() in (".mp4", ".gif"):
        raise UserError("a text game records a transcript; end the name of --record in .txt")
    if settings.seed == 0:
        raise UserError("Jericho reads seed 0 as the clock; give --seed 1 or more")
    story, run = _choose(settings)
    trained = stored_settings(run, ZorkSettings()) if run else ZorkSettings()
    transcripts: list[list[str]] = []
    with playable(story) as interpreter:
        policy = _fixed_list(settings, story) or load_policy(settings.policy, story, run, trained)
        env = ZorkEnv(
            interpreter,
            rewards=trained.reward_weights,
            turns=settings.turns,
            end_at_death=trained.end_at_death,
            peek=policy.peeks,
        )
        screen = Screen(settings, f"{settings.policy} on {story.title}", policy.measure)

        def one(seed: int) -> Episode:
            lines: list[str] = []
            if settings.record:
                transcripts.append(lines)
            return play_episode(env, policy, screen, seed, lines)

        try:
            with screen:
                episodes = play_episodes(settings, one)
        finally:
            if settings.record and any(transcripts):
                _write_transcript(settings.record, transcripts)
    _report(settings, story, run, episodes)


def _write_transcript(path: Path, transcripts: list[list[str]]) -> None:
    try:
        write_text(path, printable("\n\n".join(map("\n".join, transcripts))) + "\n")
    except (UserError, OSError) as error:
        fail_later(error)


def _fixed_list(settings: ZorkPlaySettings, story: Story) -> FixedList | None:
    if settings.policy != "fixed":
        if settings.commands:
            raise UserError("--commands is the list for --policy fixed; add that")
        return None
    path = settings.commands or Path(__file__).with_name(f"{story.name}-fixed.txt")
    if not settings.commands and not path.exists():
        raise UserError(f"no list is shipped for {story.title}; give one as --commands")
    lines = [" ".join(line.split()) for line in read_text(path, "list of commands").splitlines()]
    if not any(lines):
        raise UserError(f"{path} holds no command; write one to a line")
    return FixedList([line for line in lines if line])


def play_episode(
    env: ZorkEnv, policy: Policy, screen: Screen, seed: int, story: list[str]
) -> Episode:
    """Play to the end, adding what is said to ``story``."""
    observation, info = env.reset(seed=seed)
    policy.begin(seed)
    story += [f"[seed {seed}]", observation["response"]]
    shaped, ended, cut, endings = 0.0, False, False, set()
    while not (ended or cut):
        decision = policy.decide(observation)
        if screen.settings.policy == "human":
            command = screen.ask(story, env, decision)
        else:
            screen.show(story, env, decision)
            command = decision.command
        if command == STOP:
            break
        policy.played(command)
        observation, reward, ended, cut, info = env.step(command)
        shaped += reward
        endings.add(info["ending"])
        story += [f"\n> {command}", observation["response"]]
    ending = info["ending"] if ended else "out of turns" if cut else "stopped"
    story.append(f"\n[{ending}: {env.score} points in {len(env.commands)} commands]")
    screen.show(story, env, None)
    levels = read_levels(env.interpreter.story)
    judged = replay_with_peeks(env, seed) if levels and not env.peek else env
    details = {
        "commands": env.commands,
        "ending": ending,
        "shaped_return": shaped,
        "rooms": len(env.novelty.rooms),
        "levels": levels_reached(levels, judged, endings),
    }
    return Episode(seed, env.score, ending == "won", len(env.commands), details)


def load_policy(name: str, story: Story, run: Run | None, trained: ZorkSettings) -> Policy:
    """A baseline is offered the same commands as the run's agent. A person gets its advice."""
    if run is None:
        return RandomPolicy(Phrasebook(story, trained), weighted=name != "random")
    model = run.load_model()
    with run.reading():
        phrasebook = Phrasebook(story, trained, WordVectors.from_tree(model["words"]))
    if name in ("random", "weighted"):
        return RandomPolicy(phrasebook, weighted=name == "weighted")

    from zork.ddqn.agent import Rater
    from zork.ddqn.policy import DdqnPolicy
    from zork.explorer.network import Ensemble
    from zork.explorer.policy import ExplorerPolicy
    from zork.framework import tf

    configure_tensorflow(tf, "cpu", threads=1)
    if trained.agent == "explorer":
        with run.reading():
            return ExplorerPolicy(Ensemble.from_tree(model["policy"], trained.explorer))
    rater = Rater(phrasebook, trained)
    with run.reading():
        rater.load_model(model)
    return DdqnPolicy(rater)


def _choose(settings: ZorkPlaySettings) -> tuple[Story, Run | None]:
    if settings.model:
        if settings.agent:
            raise UserError("--agent chooses among the shipped models; drop it or --model")
        run = Run.open(settings.model, "zork")
        return story_of_run(run, settings.story), run
    story = find_story(settings.story)
    if settings.agent and (settings.policy not in ("model", "human") or story.name not in SHIPPED):
        raise UserError("--agent chooses among the shipped models, and none plays here; drop it")
    if settings.policy in ("model", "human") and story.name in SHIPPED:
        # A person strays from the explorer's route, and only the DDQN has advice for anywhere.
        agent = settings.agent or ("ddqn" if settings.policy == "human" else SHIPPED[story.name])
        return story, Run.open(MODELS / f"{story.name}-{agent}", "zork")
    if settings.policy == "model":
        raise UserError(
            f"no model is shipped for {story.title}; train one with "
            f"python zork/train.py --story {story.reference}, and give its folder as --model"
        )
    return story, None


def _report(
    settings: ZorkPlaySettings, story: Story, run: Run | None, episodes: list[Episode]
) -> None:
    extra: dict[str, Any] = {"story_checksum": story.checksum}
    if episodes:
        returns = [episode.details["shaped_return"] for episode in episodes]
        mean, interval = statistics.fmean(returns), mean_interval(returns)
        say(
            f"shaped return {mean:.2f}"
            + (" ({:.2f} to {:.2f})".format(*interval) if interval else "")
        )
        extra |= {"mean_shaped_return": mean, "shaped_return_ci95": interval and list(interval)}
        if halted := sum(episode.details["ending"] == "halted" for episode in episodes):
            say(f"The story itself hung or crashed in {halted} of the episodes, which end there.")
        extra["levels"] = level_shares(read_levels(story), episodes)
        for level in extra["levels"]:
            say(f"level {level['level']}: {level['share']:4.0%}  {level['goal']}")
    report(
        settings,
        episodes,
        game="zork",
        task="story",
        backend=settings.backend,
        policy=settings.policy,
        ran_on=story.title,
        run=run if settings.policy == "model" else None,
        score_range=SCORE_RANGES.get(story.name or "", (-math.inf, math.inf)),
        extra=extra,
    )
