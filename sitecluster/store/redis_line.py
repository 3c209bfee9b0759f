"""The connection to Redis, which may be lost for a while without stalling the event loop."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sitecluster.errors import StateError

logger = logging.getLogger("sitecluster")
_PING_SECONDS = 0.2
Action = Callable[[], Any]


class Line:
    """Rides out an outage of Redis, by keeping changes until it is back."""

    def __init__(self, client: Any, on_loss: Callable[[], None]) -> None:
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        # redis-py's own retries sleep in the caller's thread.
        client.set_retry(Retry(NoBackoff(), 0))
        self._client = client
        self._on_loss = on_loss
        self._patience = 2
        self._is_patient = True
        self._backlog: deque[Action] = deque()
        self._watcher: threading.Thread | None = None
        self._cause: Exception | None = None
        self._failure: StateError | None = None

    @property
    def is_up(self) -> bool:
        return self._watcher is None and self._failure is None

    def set_patience(self, seconds: int) -> None:
        self._patience = seconds

    def set_patient(self, is_patient: bool) -> None:
        self._is_patient = is_patient
        if not self._failure:
            self.ask(self._client.ping)

    def fail(self, cause: object) -> StateError:
        self._failure = StateError(f"cannot use Redis: {cause}")
        return self._failure

    def ask(self, action: Action, meanwhile: Any = None) -> Any:
        """The action's result, or `meanwhile` while Redis is away."""
        return self._call(action, meanwhile, is_change=False)

    def change(self, action: Action, meanwhile: Any = None) -> Any:
        """The same for an action that must happen, if need be later and in its turn."""
        return self._call(action, meanwhile, is_change=True)

    def _call(self, action: Action, meanwhile: Any, is_change: bool) -> Any:
        from redis import exceptions

        while self._is_back():
            try:
                while self._backlog:
                    self._backlog[0]()
                    self._backlog.popleft()
                return action()
            except exceptions.RedisError as error:
                is_passing = isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)
                if not is_passing or isinstance(error, exceptions.AuthenticationError):
                    raise self.fail(error) from None
                self._lose(error)
        if is_change:
            self._backlog.append(action)
        return meanwhile

    def _is_back(self) -> bool:
        if self._watcher:
            self._watcher.join(None if self._is_patient else 0)
            if self._watcher.is_alive():
                return False
            self._watcher = None
            if self._cause:
                self.fail(self._cause)
        if self._failure:
            raise self._failure
        return True

    def _lose(self, error: Exception) -> None:
        if not self._is_patient:
            logger.warning("Lost Redis (%s); trying again for %d seconds", error, self._patience)
        self._cause = error
        self._on_loss()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def _watch(self) -> None:
        from redis import RedisError

        deadline = time.monotonic() + self._patience
        while self._cause and time.monotonic() < deadline:
            time.sleep(_PING_SECONDS)
            with suppress(RedisError):
                self._client.ping()
                self._cause = None
