"""Which stories are for training, which for development, and which for the test alone."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shared.errors import UserError, say
from zork.settings import GeneralSettings
from zork.story.files import SUFFIXES, Story, find_story, read_story
from zork.story.interpreter import Interpreter, Snapshot

TITLES = re.compile(
    r"9:05|acorn court|adventureland|colossal cave|humongous cave|crowther|don woods|afflicted"
    r"|anchorhead|the awakening|balances|ballyhoo|curses|cutthroats|deephome|detective|enchanter"
    r"|dragon adventure|the enterprise incidents|goldilocks|hitchhiker|hollywood hijinx|infidel"
    r"|hunter, in darkness|inhumane|jewel of knowledge|return to karn|all quiet on the library"
    r"|mother loose|lost pig|ludicorp|lurking horror|moonlit tower|murdac|night at the computer"
    r"|omniquest|party foul|pentari|planetfall|plundered hearts|reverberations|seastalker|sherlock"
    r"|meteor, the stone|snack time|sorcerer|spellbreaker|spiritwrak|the temple\n|theatre\n|trinity"
    r"|tryst of fate|the weapon\n|wishbringer|raising the flag on|zenon|zork|great underground",
    re.IGNORECASE,
)
"""Of the stories that Jericho supports. One that names any as it opens may be a port."""
INFORM_7 = b"UUID://"
"""Marks a story that takes some 20 times as long over a command, which is not worth labelling."""


def stories_in(folder: Path) -> Iterator[Story]:
    """The sound story files in and below a folder, each once, by name."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder; give a folder of story files")
    seen = set()
    for path in sorted(folder.rglob("[!.]*")):
        with suppress(UserError):
            if path.suffix.lower() in SUFFIXES and (story := read_story(path)).checksum not in seen:
                seen.add(story.checksum)
                yield story


def is_supported(story: Story) -> bool:
    """Whether this is the very release that Jericho supports."""
    from jericho.defines import BINDINGS_DICT

    return hashlib.md5(story.data, usedforsecurity=False).hexdigest() in BINDINGS_DICT


def is_held_out(story: Story, share: float) -> bool:
    """By the file's checksum, so the other files make no difference."""
    return int(story.checksum[:8], 16) < share * 16**8


def training_stories(settings: GeneralSettings) -> list[Story]:
    """Those that ``unrelated_opening`` has still to pass."""
    if not settings.stories:
        say("Training on the practice story alone. To learn more, give a folder as --stories.")
        return [find_story("practice")]
    found = [story for story in stories_in(settings.stories) if not is_supported(story)]
    found = [
        story for story in found if INFORM_7 not in story.data and not has_supported_name(story)
    ]
    if stories := [story for story in found if not is_held_out(story, settings.held_out)]:
        return stories
    raise UserError(
        f"{settings.stories} holds no story to train on; give it .z3, .z5 or .z8 files that "
        "Jericho does not support and Inform 7 did not make, or lower --held-out"
    )


def has_supported_name(story: Story) -> bool:
    """Whether its file is named as Jericho's is, give or take a number."""
    from jericho.defines import BINDINGS_DICT

    names = "|".join(game["name"] for game in BINDINGS_DICT.values())
    name = story.path.stem.lower()
    return bool(re.match(rf"({names})(?![a-z])|adv\d", name) or TITLES.search(name))


def unrelated_opening(interpreter: Interpreter, seed: int) -> Snapshot | None:
    """A story's opening, unless it does not start or may be some release of a supported one."""
    if is_supported(interpreter.story) or has_supported_name(interpreter.story):
        return None
    try:
        opening = interpreter.start(seed)
    except UserError:
        return None
    (version,) = interpreter.send([(opening, "version")], peek=False)
    texts = [opening.reply.text, version.reply.text if version else ""]
    return (
        None
        if opening.surroundings == opening.inventory or any(map(TITLES.search, texts))
        else opening
    )
