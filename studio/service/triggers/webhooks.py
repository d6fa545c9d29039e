"""Taking a delivery to a webhook. Its key and its thread are stored in one transaction."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from time import monotonic

from studio.errors import GraphError, NotFound, StoreError, StudioError
from studio.graph.fields import Json
from studio.graph.triggers import Trigger
from studio.runtime.inputs import Options, thread_name
from studio.secrets import Variables, redact
from studio.service.runs import Runs
from studio.service.triggers.catalog import Catalog, log, named
from studio.service.triggers.deliveries import Delivery
from studio.service.triggers.inputs import input_of, key_of
from studio.service.triggers.proofs import why_unproven
from studio.service.workspace.project import Project
from studio.service.workspace.webhook_problems import shared_name, unset_secret
from studio.store import clock, rows, triggers
from studio.store.database import Connection, Database
from studio.store.files import StoredFiles
from studio.store.triggers import Firing, Outcome, Place
from studio.text.wording import quoted

_WALK_SECONDS = 0.5  # at least, between the looks at the folder that unknown names cause
_REFUSAL_SECONDS = 5  # between notes of one refusal, since anyone can cause them
_LATER = "This webhook cannot start its graph now. The server's log says why. Deliver this again later."


class Unproven(StudioError):
    """The request does not prove that its sender has the secret."""


class Unavailable(StudioError):
    """The fault is not the sender's, who should try again later."""


class _Repeated(Exception):
    """Another request has stored this key meanwhile."""


@dataclass(frozen=True)
class Receipt:
    thread_id: str
    is_repeat: bool = False


class Webhooks:
    def __init__(self, project: Project, database: Database, runs: Runs, catalog: Catalog) -> None:
        self._project, self._database, self._runs, self._catalog = project, database, runs, catalog
        self._refused: dict[tuple[Place, str], float] = {}
        self._missed = float("-inf")

    async def receive(self, name: str, delivery: Delivery) -> Receipt:
        """Gives the delivery's thread once that is stored."""
        claims = await self._claims(name)
        place, secret = await asyncio.to_thread(self._admit, claims, delivery)
        try:
            others = [each.graph for each in claims if each != place]
            others += [
                f"{row.folder}/{row.graph}"
                for row in self._catalog.elsewhere
                if row.timing == "webhook" and row.settings.get("webhook") == name
            ]
            if others:
                raise GraphError(shared_name(name, others))
            return await self._start(place, claims[place], delivery, secret)
        except StoreError as error:
            log.error("%s: %s", named(place), error)
            raise Unavailable(_LATER) from error
        except StudioError as error:
            await asyncio.to_thread(self._note, place, "failed", str(error))
            if isinstance(error, GraphError | NotFound):
                raise Unavailable(_LATER) from error
            raise

    async def _claims(self, name: str) -> dict[Place, Trigger]:
        """The triggers that have this name. Raises `NotFound`."""
        if not (claims := await asyncio.to_thread(self._read_claims, name)):
            # Its file may have been saved a moment ago. Requests that wait here together share a look.
            if self._missed < (now := monotonic()):
                self._missed = max(now, self._missed + _WALK_SECONDS)
            await asyncio.sleep(self._missed - now)
            await self._catalog.refresh(walk=True)
            claims = await asyncio.to_thread(self._read_claims, name)
        if not claims:
            raise NotFound(f"There is no webhook {quoted(name)}, or it is not enabled.")
        return claims

    def _read_claims(self, name: str) -> dict[Place, Trigger]:
        claims = {}
        for place, listed in self._catalog.listed.items():
            if listed.trigger.takes(name):
                try:
                    trigger = self._project.read_graph(place.graph).triggers.get(place.name)
                except NotFound:
                    continue
                except StudioError:
                    trigger = listed.trigger
                if trigger and trigger.takes(name):
                    claims[place] = trigger
        return claims

    def _admit(self, claims: dict[Place, Trigger], delivery: Delivery) -> tuple[Place, str]:
        """The trigger whose secret the delivery proves, and that secret. Raises `Unproven`."""
        said, whys = "The proof cannot be checked. The server's log says why.", {}
        for place, trigger in claims.items():
            try:
                secret = Variables((self._project.folder / place.graph).parent).secret(
                    trigger.secret_env or ""
                )
            except StudioError as error:  # .env cannot be read
                whys[place] = str(error)
                continue
            if not secret:
                whys[place] = unset_secret(trigger)
            elif why := why_unproven(delivery, secret):
                whys[place] = said = why
            else:
                return place, secret
        for place, why in whys.items():
            if self._refused.get((place, why), float("-inf")) < monotonic() - _REFUSAL_SECONDS:
                self._refused[place, why] = monotonic()
                self._note(place, "refused", why)
        raise Unproven(said)

    async def _start(self, place: Place, trigger: Trigger, delivery: Delivery, secret: str) -> Receipt:
        variables, digest = await asyncio.to_thread(self._read, place, trigger, delivery, secret)
        if receipt := await asyncio.to_thread(self._repeat, place, digest):
            return receipt
        await self._runs.bundle(place.graph)  # a fault of the graph's is not to be blamed on the payload
        values, thread_id = await asyncio.to_thread(input_of, trigger, variables), thread_name(None)
        claim = partial(self._claim, place, digest, thread_id)
        try:
            options = Options(via=place.via)
            await self._runs.start(place.graph, values, thread_id=thread_id, options=options, claim=claim)
        except _Repeated:
            return await self._start(place, trigger, delivery, secret)
        except StoreError as error:
            if not await asyncio.to_thread(self._is_stored, thread_id):
                raise
            log.warning("%s: %s", named(place), error)  # only handing it to Temporal failed
        log.info("%s: started %s", named(place), thread_id)
        return Receipt(thread_id)

    def _read(
        self, place: Place, trigger: Trigger, delivery: Delivery, secret: str
    ) -> tuple[dict[str, Json], str | None]:
        """What expressions see, and a digest of the key. Keys belong to the name that senders know."""
        variables = delivery.variables(StoredFiles(self._database).save, secret)
        variables["time"] = datetime.now(UTC).isoformat(timespec="seconds")
        key = key_of(trigger, variables)
        return variables, key and sha256(
            json.dumps([place.project, trigger.webhook, key]).encode()
        ).hexdigest()

    def _repeat(self, place: Place, digest: str | None) -> Receipt | None:
        with self._database.read() as connection:
            thread_id = digest and triggers.thread_of_key(connection, digest)
        if not thread_id:
            return None
        self._note(place, "repeated", "Its key has had a thread already.", thread_id)
        return Receipt(thread_id, is_repeat=True)

    def _claim(self, place: Place, digest: str | None, thread_id: str, connection: Connection) -> None:
        row = triggers.lock(connection, place)
        if digest and not triggers.claim_key(connection, digest, thread_id):
            raise _Repeated
        triggers.note(connection, row, Firing("started", clock.now(connection), thread_id))

    def _is_stored(self, thread_id: str) -> bool:
        with self._database.read() as connection:
            return rows.find(connection, thread_id) is not None

    def _note(self, place: Place, outcome: Outcome, why: str, thread_id: str | None = None) -> None:
        why = redact(why)[:1000]
        log.warning("%s: %s. %s", named(place), outcome, why)
        with suppress(StoreError), self._database.write() as connection:
            firing = Firing(outcome, clock.now(connection), thread_id, why)
            triggers.note(connection, triggers.lock(connection, place), firing)
