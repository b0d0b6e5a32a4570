"""Makes code that needs the network fail in a sandbox that has one, as it would in one that has none."""

from __future__ import annotations

import ipaddress
import socket
from typing import Any, Callable


def refuse_network() -> list[str]:
    """Returns a list that gains each host that was asked for. This is no security boundary."""
    refused: list[str] = []
    own_names = {"", "localhost", socket.gethostname()}

    def check(host: Any) -> None:
        name = host.decode("ascii", "replace") if isinstance(host, bytes) else str(host or "")
        address = _address(name)
        if name not in own_names and not (address and (address.is_loopback or address.is_unspecified)):
            refused.append(name)
            raise socket.gaierror(socket.EAI_NONAME, f"no network here, so {name} cannot be reached")

    def guard_lookup(look_up: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(host: Any, *arguments: Any, **keywords: Any) -> Any:
            if not (isinstance(host, str) and _address(host)):
                check(host)
            return look_up(host, *arguments, **keywords)

        return guarded

    def guard_connection(connect: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(self: socket.socket, address: Any) -> Any:
            if self.family in (socket.AF_INET, socket.AF_INET6) and isinstance(address, tuple) and address:
                check(address[0])
            return connect(self, address)

        return guarded

    for name in ("getaddrinfo", "gethostbyname"):
        setattr(socket, name, guard_lookup(getattr(socket, name)))
    for name in ("connect", "connect_ex"):
        setattr(socket.socket, name, guard_connection(getattr(socket.socket, name)))
    return refused


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
