"""Egret's built-in sources and sinks. They are declared here and run in the container, in Go.

Give a source to `add_spout` and a sink to `add_bolt`, in place of a class.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal, Union

from .component import ComponentSpec, Inputs

_Path = Union[str, "os.PathLike[str]"]


class Connector:
    def __init__(self, connector: str, **parameters: Any) -> None:
        self.connector = connector
        self.parameters = {key: value for key, value in parameters.items() if value is not None and value is not False}

    def spec(
        self, name: str | None = None, inputs: Inputs | None = None, par: int = 1, **options: Any
    ) -> ComponentSpec:
        return ComponentSpec(name, self, inputs or {}, par, **options)


class Source(Connector):
    """It has the one stream "default"."""


class Sink(Connector):
    """It publishes under the topology's guarantee."""


def _names(names: Sequence[str] | None) -> list[str] | None:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    return None if names is None else list(names)


class FileSource(Source):
    """Reads a file or a folder. Lines have the field `line`; JSON Lines and CSV have those named in `fields`.

    `types` gives CSV columns a type other than string: "integer", "float", "bool", "time" or "duration".
    `rate` offers lines at so many a second, with steps such as "50,20s=400".
    """

    def __init__(
        self,
        path: _Path,
        format: Literal["lines", "jsonl", "csv"] = "lines",
        *,
        fields: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        follow: bool = False,
        follow_whole: bool = False,
        match: str | None = None,
        split_size: int | str | None = None,
        delimiter: str | None = None,
        rate: float | str | None = None,
    ) -> None:
        super().__init__(
            "file",
            path=os.fspath(path),
            format=format,
            fields=_names(fields),
            types=dict(types) if types else None,
            follow=follow,
            followWhole=follow_whole or None,
            match=match,
            splitSize=split_size,
            delimiter=delimiter,
            rate=rate,
        )


class FileSink(Sink):
    """Writes a line for each tuple to files in a folder. Each file appears whole, once it is committed."""

    def __init__(self, path: _Path, format: Literal["jsonl", "tsv", "csv", "lines"] | None = None) -> None:
        super().__init__("file", path=os.fspath(path), format=format)


class Discard(Sink):
    """Drops its input."""

    def __init__(self) -> None:
        super().__init__("discard")


@dataclass(frozen=True)
class Sasl:
    """The password is in the variable that `password_env` names; pass it with `egret submit --secret NAME`."""

    mechanism: str
    user: str
    password_env: str


@dataclass(frozen=True)
class KafkaCluster:
    """`tls` is True, or has the paths `ca`, `cert` and `key` on the nodes."""

    brokers: Sequence[str]
    tls: bool | Mapping[str, str] = False
    sasl: Sasl | None = None

    def _parameters(self) -> dict[str, Any]:
        sasl = self.sasl
        return {
            "brokers": _names(self.brokers),
            "tls": self.tls if isinstance(self.tls, bool) else dict(self.tls),
            "sasl": sasl and {"mechanism": sasl.mechanism, "user": sasl.user, "passwordEnv": sasl.password_env},
        }


class KafkaSource(Source):
    """Reads a topic. Text and bytes have `key`, `value`, `partition`, `offset` and `time`; JSON has `fields`."""

    def __init__(
        self,
        cluster: KafkaCluster,
        topic: str,
        format: Literal["text", "bytes", "json"] = "text",
        *,
        fields: Sequence[str] | None = None,
        start: Literal["earliest", "latest"] | datetime | None = None,
        start_at_group: str | None = None,
        commit_to: str | None = None,
        bounded: bool = False,
    ) -> None:
        super().__init__(
            "kafka",
            **cluster._parameters(),
            topic=topic,
            format=format,
            fields=_names(fields),
            start=start.astimezone(start.tzinfo).isoformat() if isinstance(start, datetime) else start,
            startAtGroup=start_at_group,
            commitTo=commit_to,
            bounded=bounded,
        )


class KafkaSink(Sink):
    """Writes each tuple as a JSON object, or one field as text. `key` and `value` name fields."""

    def __init__(
        self,
        cluster: KafkaCluster,
        topic: str,
        format: Literal["json", "text"] | None = None,
        *,
        key: str | None = None,
        value: str | None = None,
        at_least_once: bool = False,
        transaction_timeout: timedelta | None = None,
        max_bytes: int | None = None,
    ) -> None:
        super().__init__(
            "kafka",
            **cluster._parameters(),
            topic=topic,
            format=format,
            key=key,
            value=value,
            atLeastOnce=at_least_once,
            transactionTimeout=None if transaction_timeout is None else f"{transaction_timeout.total_seconds():f}s",
            maxBytes=max_bytes,
        )
