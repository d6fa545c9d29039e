"""The address and the port on which the server listens."""

from __future__ import annotations

import errno
import os
import socket

from studio.errors import InputError

DEFAULT_PORT = 8640
EVERY_INTERFACE = frozenset({"0.0.0.0", "::"})
LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
_PORTS_TRIED = 20
# Windows reserves ranges of ports, as for Hyper-V, and refuses those as it does a port in exclusive use.
_TAKEN = (errno.EADDRINUSE, getattr(errno, "WSAEACCES", errno.EADDRINUSE))


def listen(host: str, port: int | None) -> socket.socket:
    """Without a `port`, the first free one from 8640 is taken; 0 takes any."""
    if not host:  # as from an unset variable. The system would take it for every interface.
        raise InputError("--host is empty. Give an address, or leave it out to serve this machine alone.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else (port,):
        try:
            return socket.create_server((host, candidate), family=family)
        except OverflowError:
            raise InputError(f"{candidate} is not a port: give --port a number up to 65535.") from None
        except OSError as error:
            if error.errno not in _TAKEN:
                cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
                raise InputError(
                    f"Cannot listen on {host}, port {candidate}: {cause}. Check --host and --port."
                ) from None
    raise InputError(
        f"Port {port or DEFAULT_PORT} is taken, perhaps by another Graph Studio. "
        "Stop that program, or choose another port with --port."
    )


def local_origin(host: str, port: int) -> str:
    """Where this machine reaches a server that listens there."""
    if host in EVERY_INTERFACE:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://{bracketed(host)}:{port}"


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
