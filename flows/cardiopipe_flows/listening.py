"""The port of `cardiopipe up`."""

import errno
import ipaddress
import socket

from cardiopipe.core.errors import UserError

TOKEN = "CARDIOPIPE_TOKEN"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if not (token or is_loopback(host)):
        raise UserError(f"Other machines could reach {host}. Set {TOKEN} to a long secret, or omit --host.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                f"Port {port} is in use. Stop what uses it, or choose another with --port."
            ) from None
        raise UserError(f"Cannot listen on {host}: {error.strerror}. Check --host and --port.") from None
