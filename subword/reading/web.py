"""Addresses on the web: how they are sent, shown and listed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, urlsplit

from subword.errors import import_extra
from subword.stored.pickles import PickledFields

_SILENT_SECONDS = 300
# The second form is a password with a slash in it, which a port is not.
_LOGIN = re.compile(r"(?<=://)(?:[^/?\s]*@|[^/\s:@]*:(?!\d+[/?])\S*@)")
_QUERY = re.compile(r"""(https?://[^?\s]*(?: [^?\s]+)*?)\?\S*?(?=['"]?(?:\s|$))""", re.I)


def without_secrets(text: str) -> str:
    """The text, with no login and no query in its addresses. A query may be a signature."""
    if "://" not in text:
        return text
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


def is_url(path: str) -> bool:
    """Whether the path is an address on the web, and not one of another fsspec protocol."""
    return path.lower().startswith(("http://", "https://"))


def is_pattern(url: str) -> bool:
    """A `?` starts the query, so only a `*` before it makes a glob."""
    return "*" in urlsplit(url).path


def locate(name: str) -> tuple[Any, str]:
    """The file system and path of a URL, which may end a chain such as `filecache::https://...`."""
    import fsspec  # not above, since a local file needs only `without_secrets`

    chain, separator, url = name.rpartition("::")
    if not is_url(url):
        return fsspec.url_to_fs(name)
    aiohttp = import_extra("aiohttp", "http")
    parts = urlsplit(url)
    client = {
        # aiohttp's default gives a whole download five minutes.
        "timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=_SILENT_SECONDS),
        "requote_redirect_url": False,
        "trust_env": True,
        **fsspec.config.conf.get("http", {}).get("client_kwargs", {}),
        **fsspec.config.conf.get("https", {}).get("client_kwargs", {}),
    }
    # A signature covers the URL as it is spelt, so its escapes must be sent as they are.
    as_spelt = not is_pattern(url) and parts.netloc.isascii()
    if as_spelt:
        parts = parts._replace(path=_escaped(parts.path), query=_escaped(parts.query))
    get_client = fsspec.config.conf.get(parts.scheme, {}).get("get_client", Patience())
    options = {"encoded": as_spelt, "client_kwargs": client, "get_client": get_client}
    url = parts._replace(fragment="").geturl()
    return fsspec.url_to_fs(chain + separator + url, **{parts.scheme: options})


def _escaped(part: str) -> str:
    """Escape only what cannot stand in a URL, such as a space or a lone `%`."""
    return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", part), safe="%/?:@!$&'()*+,;=[]")


@dataclass(frozen=True)
class Patience(PickledFields):
    """Makes fsspec's client, as one that asks again. A pickled corpus holds it."""

    async def __call__(self, **options: Any) -> Any:
        aiohttp = import_extra("aiohttp", "http")
        aiohttp_retry = import_extra("aiohttp_retry", "http")
        from subword.reading.retries import RetryRules

        session = aiohttp.ClientSession(**options)
        return aiohttp_retry.RetryClient(session, retry_options=RetryRules())


def matching_links(filesystem: Any, pattern: str) -> Iterator[str]:
    """What a glob matches. fsspec's own passes in silence over a listing that fails."""
    from fsspec.utils import glob_translate

    plain = re.split(r"\*|(?<!//)\[", pattern)[0]  # a bracket may enclose an IPv6 host
    folder = plain[: plain.rindex("/") + 1]
    parts = pattern.removeprefix(folder).split("/")
    matches = re.compile(glob_translate("/".join(parts))).match
    folders = [folder]
    for listed in folders:  # which grows
        try:
            links = filesystem.ls(listed, detail=False)
        except Exception as error:
            is_missing = isinstance(error, FileNotFoundError)
            if is_missing and listed == folder:
                return
            cause = "404, not found" if is_missing else error
            raise OSError(f"the listing of {listed} failed ({cause})") from None
        for link in links:
            # A page's links need not be one folder deep, nor have the page's scheme.
            path = link.partition("://")[2].removeprefix(folder.partition("://")[2])
            names = path.rstrip("/").split("/")
            if link in folders or {".", ".."} & set(names) or names[-1].startswith(("?", "#")):
                continue
            if link.endswith("/") and _may_hold_matches(names, parts):
                folders.append(link)
            elif matches(path.rstrip("/")):
                yield link


def _may_hold_matches(names: list[str], parts: list[str]) -> bool:
    for name, part in zip(names, parts, strict=False):
        if part == "**":
            return True
        if not fnmatchcase(name, part):
            return False
    return len(names) < len(parts)
