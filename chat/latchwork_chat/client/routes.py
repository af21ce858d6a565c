"""How each endpoint is reached: its proxy, if any, and the certificates to trust."""

import ipaddress
import ssl
import urllib.request
from contextlib import suppress

import httpx2

from .settings import Settings
from .settings_file import SettingsError

KEEPALIVE_SECONDS = 30.0


class Routes:
    def __init__(self, settings: Settings) -> None:
        urls = [httpx2.URL(each.base_url) for each in (settings, settings.fallback) if each]
        self._proxies = {(url.scheme, url.netloc): _proxy_for(url) for url in urls}
        # Loading the trusted certificates is slow, so plain HTTP gets a context that trusts none.
        needs_tls = any(url.scheme == "https" for url in urls)
        self.tls = (
            httpx2.create_ssl_context() if needs_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )

    @property
    def proxies(self) -> set[str | None]:
        return set(self._proxies.values())

    def proxy_of(self, url: httpx2.URL) -> str | None:
        return self._proxies[url.scheme, url.netloc]


def _proxy_for(url: httpx2.URL) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or _is_loopback(url.host) or urllib.request.proxy_bypass(url.netloc.decode()):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith("http://"):
        variable = f"{url.scheme.upper()}_PROXY"
        raise SettingsError(f"only an http:// proxy can be used: set {variable} or NO_PROXY")
    return proxy


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
