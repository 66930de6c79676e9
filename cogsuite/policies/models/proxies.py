"""Whether a proxy from the shell stands between us and a model's server."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host == "localhost"


def proxy_hint(url: str) -> str:
    """For an error that may be the proxy's. It never quotes the value, which may hold a login."""
    parts = urlsplit(url)
    schemes = [each for each in (parts.scheme, "all") if each in getproxies_environment()]
    if not schemes or is_loopback(url) or proxy_bypass(parts.hostname or ""):
        return ""
    return f" (through the proxy in {' or '.join(f'{each.upper()}_PROXY' for each in schemes)})"
