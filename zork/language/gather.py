"""Gathering a folder of walkthroughs from a web page that lists them."""

import re
import time
import urllib.request
from html.parser import HTMLParser
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from shared.errors import UserError, say
from shared.files import MEGABYTE, write_text

PAGE_LIMIT = 5 * MEGABYTE
SUFFIXES = (".txt", ".sol", ".walk", ".wlk", ".step", ".hnt", ".hints", ".rec")
TIMEOUT = 30


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.found.append(target)


class _StayOnHost(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, request: Any, *details: Any) -> Any:
        if not _same_host(request.full_url, details[-1]):
            raise OSError(f"it redirects to {details[-1]}")
        return super().redirect_request(request, *details)


def gather_walkthroughs(index: str, folder: Path, most: int, pause: float) -> int:
    """Save the text files that a page links to on its own host, and return how many were new.

    Files that are already in the folder stay as they are, so a second call goes on from the first.
    """
    if not re.match("https?://[^/]", index):
        raise UserError(f"{index} is not a web address; begin it with https://")
    try:
        links = _Links()
        address, page = _fetch(index)
        links.feed(page.decode("utf-8", "replace"))
        targets = dict.fromkeys(urldefrag(urljoin(address, link)).url for link in links.found)
    except (OSError, HTTPException, ValueError) as error:
        raise UserError(f"cannot read {index} ({error}); check the address") from None
    texts = [url for url in targets if _same_host(address, url) and _name(url).endswith(SUFFIXES)]
    if not texts:
        raise UserError(f"{index} links to no {', '.join(SUFFIXES)} file on its own host")

    saved = 0
    for url in texts[:most]:
        if (folder / _name(url)).exists():
            continue
        time.sleep(pause)
        try:
            _, data = _fetch(url)
            if b"\0" in data:
                raise ValueError("it is not plain text")
            text = data.decode(errors="replace")  # A corpus is UTF-8, and only its ASCII is read.
        except (OSError, HTTPException, ValueError) as error:
            say(f"Skipping {url}: {error}")
            continue
        write_text(folder / _name(url), text)
        saved += 1
    return saved


def _fetch(url: str) -> tuple[str, bytes]:
    escaped = quote(url, safe="%/:?&=~+@[]")
    request = urllib.request.Request(escaped, headers={"User-Agent": "game-agents"})
    with urllib.request.build_opener(_StayOnHost).open(request, timeout=TIMEOUT) as response:
        data = response.read(PAGE_LIMIT + 1)
        if len(data) > PAGE_LIMIT:
            raise ValueError(f"it is over {PAGE_LIMIT // MEGABYTE} MB")
        return response.url, data


def _same_host(first: str, second: str) -> bool:
    there = urlsplit(second)
    return there.scheme in ("http", "https") and urlsplit(first).netloc == there.netloc


def _name(url: str) -> str:
    """A plain file name from an address's last folder and file, whatever they hold."""
    parts = PurePosixPath(unquote(urlsplit(url).path)).parts[-2:]
    return re.sub(r"[^\w.]+", "-", "-".join(parts).lower()).strip(".-")[-100:]
