"""Repositories on the Hugging Face Hub, through its own library. ``HF_ENDPOINT`` names a mirror."""

import functools
import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from shared.errors import UserError, require_extra
from shared.runs import CONFIG, MODEL
from shared.sharing import HUB, Files
from shared.sharing.contents import OPENED, check_not_pickle, check_size, is_one_of

if TYPE_CHECKING:
    from huggingface_hub import HfApi

ADDRESS = re.compile(rf"{HUB}([\w.-]+/[\w.-]+)(?:@(.+))?", re.ASCII)
ANSWER_SECONDS = 5
LOG_IN = "run: hf auth login, or set HF_TOKEN"
SWITCHES = ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_XET")
"""Xet, the library's transport for large files, has telemetry and logs of its own."""


@dataclass(frozen=True)
class Listing:
    """The files that we want of one commit."""

    address: str
    commit: str
    names: tuple[str, ...]


@functools.cache
def list_files(address: str) -> Listing:
    """Check a repository's size. A process asks once, so it never mixes two commits."""
    repo, revision = _parse(address)
    with _client(address) as api:
        info = api.model_info(repo, revision=revision, files_metadata=True, timeout=ANSWER_SECONDS)
    sizes = {file.rfilename: file.size for file in info.siblings or []}
    for name in sizes:
        check_not_pickle(address, name, b"")
    sizes = {name: size for name, size in sizes.items() if is_one_of(name, OPENED)}
    for name in (CONFIG, MODEL):
        if name not in sizes:
            raise UserError(f"{address} holds no run: it has no {name}; check the name")
    if None in sizes.values() or not info.sha:
        raise UserError(f"the Hub does not say how large {address} is; check HF_ENDPOINT")
    check_size(address, sum(filter(None, sizes.values())))
    return Listing(address, info.sha, tuple(sizes))


def download(listing: Listing, name: str, scratch: Path) -> bytes:
    """One file. The library keeps its records in ``scratch``."""
    repo, _ = _parse(listing.address)
    with _client(listing.address) as api:
        path = api.hf_hub_download(
            repo, name, revision=listing.commit, local_dir=scratch, cache_dir=scratch
        )
    data = Path(path).read_bytes()
    check_not_pickle(listing.address, name, data)
    return data


def publish(files: Files, address: str, private: bool) -> bool:
    """Put the files, in one commit, into a new or empty repository. Says whether it is private."""
    repo, revision = _parse(address)
    if revision:
        raise UserError(f"cannot publish to a revision; give {HUB}{repo}")
    with _client(address) as api:
        from huggingface_hub import CommitOperationAdd, errors, get_token

        if not get_token():
            raise UserError(f"publishing to {address} needs a token that may write; {LOG_IN}")
        try:
            info = api.model_info(repo, timeout=ANSWER_SECONDS)
        except errors.RepositoryNotFoundError:
            api.create_repo(repo, private=private or None)
            info = api.model_info(repo, timeout=ANSWER_SECONDS)
        if any(file.rfilename != ".gitattributes" for file in info.siblings or []):
            raise UserError(f"{address} is already in use; name a new or empty repository")
        if private and not info.private:
            raise UserError(f"{address} is public; make it private, or name a new repository")
        additions = [CommitOperationAdd(name, data) for name, data in files.items()]
        api.create_commit(repo, additions, commit_message="Add the model", parent_commit=info.sha)
    return bool(info.private)


def _parse(address: str) -> tuple[str, str | None]:
    if not (found := ADDRESS.fullmatch(address)):
        raise UserError(f"{address} does not name a repository; give {HUB}user/repo")
    return found[1], found[2]


@contextmanager
def _client(address: str) -> Iterator["HfApi"]:
    """The library, silent and without telemetry while we use it. Its errors become one line."""
    require_extra("share", ["huggingface_hub"])
    import httpx2
    from huggingface_hub import HfApi, constants, errors, utils

    with ExitStack() as stack:
        for switch in SWITCHES:
            stack.callback(setattr, constants, switch, getattr(constants, switch))
            setattr(constants, switch, True)
        stack.callback(utils.logging.set_verbosity, utils.logging.get_verbosity())
        utils.logging.set_verbosity(logging.CRITICAL)
        stack.enter_context(utils.disable_progress_bars())
        try:
            yield HfApi(endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None)
        except errors.HFValidationError as error:
            raise UserError(f"{address} does not name a repository ({error})") from None
        except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
            raise UserError(_explain(error, address)) from None


def _explain(error: BaseException, address: str) -> str:
    """In our own words, since the library's can quote a request's headers or a signed address."""
    import httpx2
    from huggingface_hub import errors

    match error:
        case errors.RevisionNotFoundError():
            return f"{address} has no such revision; check what follows the @"
        case errors.GatedRepoError():
            return f"{address} is gated; ask for access on its page, then {LOG_IN}"
        case errors.RepositoryNotFoundError():
            return f"{address} was not found; check the name, or for a private one {LOG_IN}"
        case errors.HfHubHTTPError() if error.response.status_code in (401, 403):
            return f"the Hub refused your token for {address}; with one that may, {LOG_IN}"
        case errors.HfHubHTTPError():
            return f"the Hub answered {error.response.status_code} for {address}; try again later"
        case errors.OfflineModeIsEnabled():
            return f"cannot reach the Hub for {address} while HF_HUB_OFFLINE is set; unset it"
        case httpx2.LocalProtocolError() | UnicodeEncodeError():
            return f"your token for the Hub has stray characters in it; {LOG_IN}"
        case httpx2.TransportError():
            return f"cannot reach the Hub for {address}; check the network, and try again"
        case _ if error.__cause__:
            return _explain(error.__cause__, address)
    cause = getattr(error, "strerror", None) or type(error).__name__
    return f"the transfer of {address} failed ({cause}); try again"
