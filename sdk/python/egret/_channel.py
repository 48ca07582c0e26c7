"""Messages to and from the container."""

from __future__ import annotations

import socket
from typing import Any, Callable

from . import _values

Message = dict[str, Any]
Send = Callable[[Message], None]

_MAX_MESSAGE = 128 << 20
_HOLD = 64 << 10


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)
        self._socket = connection
        self._reader = connection.makefile("rb", buffering=_HOLD)
        self._held = bytearray()

    def receive(self) -> Message | None:
        """Waits for a message, and gives None once the other side has gone."""
        header = self._reader.read(4)
        length = int.from_bytes(header, "little")
        data = self._reader.read(length)
        if len(header) < 4 or len(data) < length:
            return None
        message: Message = _values.decode(data, 1)[0]
        return message

    def send(self, message: Message) -> None:
        """Holds a small message back until `flush`, so that a whole answer is usually one write."""
        data = _values.encode([message])
        if len(data) > _MAX_MESSAGE:
            raise ValueError(f"a tuple or a key group's state takes {len(data) >> 20} MiB, and the limit is 128 MiB")
        self._held += len(data).to_bytes(4, "little")
        self._held += data
        if len(self._held) >= _HOLD:
            self.flush()

    def flush(self) -> None:
        self._socket.sendall(self._held)
        self._held.clear()

    def close(self) -> None:
        self._reader.close()
        self._socket.close()
