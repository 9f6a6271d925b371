"""Lets the ranks that one torchrun started on this node get one answer from one of them.

They meet at a socket in Linux's abstract namespace. It needs no file and ends with its process, so
no answer outlives its attempt. The first rank to arrive answers, and not local rank 0, since
`torchrun --virtual-local-rank` gives every rank that number.
"""

from __future__ import annotations

import errno
import hashlib
import json
import os
import socket
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from ._program import Error

# Together these tell one agent's workers from those of another job, agent or attempt.
ATTEMPT = (
    "TORCHELASTIC_RUN_ID",
    "TORCHELASTIC_RESTART_COUNT",
    "MASTER_ADDR",
    "MASTER_PORT",
    "GROUP_RANK",
)


def answer_once(question: Any, answer: Callable[[list[Any]], Any], timeout: float) -> Any:
    """Waits for all ranks of this node, and gives each what `answer` made of all their questions.

    Questions and answers are JSON values. Outside torchrun this process is the only rank.
    """
    ranks = _local_ranks()
    if ranks == 1:
        return answer([question])
    deadline = time.monotonic() + timeout
    attempt = json.dumps([os.geteuid(), *map(os.environ.get, ATTEMPT)])
    address = "\0gpuvet-guard/" + hashlib.sha256(attempt.encode()).hexdigest()
    try:
        while True:
            with socket.socket(socket.AF_UNIX) as own:
                if _claim(own, address):
                    return _serve(own, ranks, question, answer, deadline)
                # This fails between the other rank's bind and its listen.
                if own.connect_ex(address) == 0:
                    return _ask(own, question)
            if time.monotonic() > deadline:
                raise Error("the rank that should check this node did not answer in time")
            time.sleep(0.01)
    except OSError as error:
        raise Error(f"the ranks of this node could not reach each other: {error}") from None


def _local_ranks() -> int:
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 1
    text = os.environ.get("LOCAL_WORLD_SIZE", "")
    if not text.isdecimal() or int(text) < 1:
        raise Error(f"LOCAL_WORLD_SIZE must be the number of ranks on this node, not '{text}'")
    return int(text)


def _claim(own: socket.socket, address: str) -> bool:
    try:
        own.bind(address)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    own.listen(socket.SOMAXCONN)
    return True


def _serve(
    listener: socket.socket,
    ranks: int,
    question: Any,
    answer: Callable[[list[Any]], Any],
    deadline: float,
) -> Any:
    questions = [question]
    others = []
    with ExitStack() as connections:
        try:
            # It is closed before anyone has the answer, so a second call starts a new meeting.
            with listener, suppress(socket.timeout):
                while len(questions) < ranks:
                    listener.settimeout(_time_until(deadline))
                    other = connections.enter_context(listener.accept()[0])
                    other.settimeout(_time_until(deadline))
                    if _is_own_user(other) and (asked := _receive(other)) is not None:
                        other.settimeout(None)
                        others.append(other)
                        questions.append(asked)
            if len(questions) < ranks:
                raise Error(
                    f"only {len(questions)} of this node's {ranks} ranks called gpuvet.guard() in "
                    "time; every rank must call it, and `timeout` gives slow ones longer"
                )
            reply = {"answer": answer(questions)}
        except Error as error:
            reply = {"error": str(error)}
        for other in others:
            # A rank that has died is torchrun's business, and the rest still need their answer.
            with suppress(ConnectionError):
                _send(other, reply)
    return _unpack(reply)


def _ask(server: socket.socket, question: Any) -> Any:
    if not _is_own_user(server):
        raise Error("another user's process holds the socket at which this job's ranks meet")
    # The other rank keeps the time, and the program always ends.
    server.settimeout(None)
    reply = None
    with suppress(ConnectionError):
        _send(server, question)
        reply = _receive(server)
    if reply is None:
        raise Error("the rank that was checking this node ended without an answer")
    return _unpack(reply)


def _unpack(reply: dict[str, Any]) -> Any:
    if "error" in reply:
        raise Error(reply["error"])
    return reply["answer"]


def _time_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)


def _is_own_user(peer: socket.socket) -> bool:
    layout = struct.Struct("iII")
    _, user, _ = layout.unpack(peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size))
    return bool(user == os.geteuid())


def _send(peer: socket.socket, message: Any) -> None:
    peer.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)


def _receive(peer: socket.socket) -> Any:
    """None if the peer has gone before the end of its message."""
    with peer.makefile("rb") as stream:
        line = stream.readline()
    return json.loads(line) if line.endswith(b"\n") else None
