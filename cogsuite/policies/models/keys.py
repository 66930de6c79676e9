"""Which server is sent which API key."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

_USUAL_PORTS = {"http": 80, "https": 443}


def setting(name: str) -> str:
    """A variable of the environment. Blank counts as unset."""
    return os.environ.get(name, "").strip()


def named_key(variable: str) -> str:
    if not setting(variable):
        # It is not quoted, in case somebody has given the key in place of its name.
        raise ValueError("key_env names a variable that is not set; put the server's key in it")
    return setting(variable)


class Provider(NamedTuple):
    name: str
    url: str
    prefix: str  # of the variables that its SDK reads

    @property
    def key_variable(self) -> str:
        return f"{self.prefix}_API_KEY"

    @property
    def usual_url(self) -> str:
        """For a policy that names no server."""
        return setting(f"{self.prefix}_BASE_URL") or self.url

    def runs(self, url: str) -> bool:
        """Whether that server is the provider's own. Regional ones are subdomains of it."""
        parts, own = urlsplit(url), urlsplit(self.url).hostname
        return parts.scheme == "https" and f".{parts.hostname}".endswith(f".{own}")

    def trusts(self, url: str) -> bool:
        """Whether that server may have what the environment holds for this provider."""
        return self.runs(url) or origin(url) == origin(self.usual_url)

    @property
    def own_headers(self) -> list[str]:
        """The names of those that its SDK takes from the environment."""
        lines = setting(f"{self.prefix}_CUSTOM_HEADERS").splitlines()
        named = [line.partition(":")[0].strip() for line in lines if ":" in line]
        return [*named, f"{self.name}-Organization", f"{self.name}-Project"]


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.hostname}:{parts.port or _USUAL_PORTS.get(parts.scheme)}"
