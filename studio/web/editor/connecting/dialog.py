"""The dialog "Connect a model": a provider, a model and a key, tested and given to agents in one edit."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from nicegui import background_tasks

from studio.agents.choosing.catalog import Listed, listed_models
from studio.agents.choosing.offers import OFFERS, Offer, offer_for
from studio.agents.choosing.switching import FREE
from studio.errors import InputError, StudioError
from studio.graph.agent import SCRIPTED, Agent
from studio.service.connecting import Connection, Connector, checked_address
from studio.service.workspace.key_file import checked_key
from studio.text.wording import counted
from studio.web.editor.connecting.key_field import KeyField
from studio.web.editor.connecting.model_list import ModelList
from studio.web.editor.context import EditorContext
from studio.web.kit import Button, Choice, Dialog, Field, Switch, Text, TextBox, row, toast
from studio.web.kit.parts import Tone

TITLE = "Connect a model"
_NOT_ASKED = "Press List models to see what the server has."


async def connect_model(context: EditorContext, agent: str | None = None) -> None:
    """Open the dialog for one agent, or for all of the graph's stand-ins."""
    await context.studio.drafts.flush()
    if not context.is_editable:
        raise InputError("This graph is shown read-only.")
    if groups := _groups(context, agent):
        _ConnectDialog(context, groups).open()


def stand_ins(context: EditorContext) -> list[str]:
    return [name for name, agent in context.graph.agents.items() if agent.model == SCRIPTED]


def _groups(context: EditorContext, agent: str | None) -> dict[str, list[str]]:
    """The agents that the model can be given to, by what the choice is called. The first is the default."""
    everyone, scripted = list(context.graph.agents), stand_ins(context)
    alone = {f"Only {name}": [name] for name in (scripted if agent is None else [agent]) if name in everyone}
    several = {}
    if 1 < len(scripted) < len(everyone) and agent in (None, *scripted):
        several["All stand-ins"] = sorted(scripted, key=lambda name: name != agent)
    first = several | alone if agent is None else alone | several
    if not alone or len(everyone) == 1:
        return first
    whole = {"All agents": sorted(everyone, key=lambda name: name != agent)}
    return whole | first if agent is None and scripted == everyone else first | whole


class _Refused(InputError):
    """A field is not filled in as it must be, and says so itself."""


class _ConnectDialog(Dialog):
    def __init__(self, context: EditorContext, groups: dict[str, list[str]]) -> None:
        super().__init__(TITLE, width=520)
        self._context, self._groups = context, groups
        self._changes = 0  # so that an answer about earlier choices is not shown
        self._is_busy = False
        like = self._example(next(iter(groups.values()))[0])
        offer = offer_for(like and like.model) or OFFERS["openai"]
        self._offers = OFFERS | {offer.prefix: offer}
        self.props["no-backdrop-dismiss"] = True
        self._lay_out(offer)
        self._provider_changed()
        if like:
            self._models.value = str(like.model).partition(":")[2]
            self._address.value = like.base_url or ""
            self._address_field.visible |= bool(like.base_url)
            self._free.value = like.price == FREE
            self._changed()

    def _example(self, name: str) -> Agent | None:
        """The agent to start from: this one if it has a real model, or else another of the graph's."""
        agents = self._context.graph.agents
        return next((agent for agent in (agents[name], *agents.values()) if offer_for(agent.model)), None)

    def _lay_out(self, offer: Offer) -> None:
        titles = {prefix: each.title for prefix, each in self._offers.items()}
        with self.body.classes("s-connect"):
            with row("s-columns"):
                with Field("Provider") as self._provider_field:
                    self._provider = Choice(
                        "Provider", titles, offer.prefix, lambda _: self._provider_changed()
                    )
                with Field("Apply to") as scope:
                    first = next(iter(self._groups))
                    self._scope = Choice("Apply to", list(self._groups), first, lambda _: self._changed())
                scope.visible = len(self._groups) > 1
            with Field("Address") as self._address_field, row():
                self._address = TextBox(
                    "Address", on_edit=lambda _: self._address_changed(), on_enter=self._entered, mono=True
                ).classes("s-grow")
                self._list = Button("List models", partial(self._work, self._list_models), "sync")
            with Field("Model") as self._model_field:
                self._models = ModelList(self._changed)
            self._key = KeyField(self._context.studio.folder, self._changed)
            self._free = Switch(
                "It costs nothing: count its calls as $0", on_change=lambda _: self._changed()
            )
        with next(self.body.ancestors()):  # Outside the part that scrolls, so that it is always seen.
            self._outcome = Text("", "s-remarks s-wrap s-connect-result", role="status")
        self.actions.move()
        with self.actions:
            self._test = Button("Test", partial(self._work, self._try), "bolt").classes("s-connect-test")
            self._test.props["title"] = "Send one small request. Nothing is saved."
            Button("Cancel", self.close)
            self._connect = Button("Connect", partial(self._work, self._apply), look="primary")

    @property
    def _offer(self) -> Offer:
        return self._offers[self._provider.value]

    def _provider_changed(self) -> None:
        offer = self._offer
        self._key.forget()
        self._key.say(None)
        self._provider_field.say(offer.lack(), "warning")
        self._address.value = self._models.value = ""
        example = "https://example.com/v1" if offer.is_server else "https://NAME.openai.azure.com"
        self._address.props["placeholder"] = (
            example if offer.needs_address else offer.provider.local_address or ""
        )
        self._address_field.say(None)
        self._address_field.visible = offer.is_server or offer.needs_address
        self._list.visible = self._free.visible = offer.is_server
        self._free.value = offer.is_server and not offer.needs_address
        self._models.show([], _NOT_ASKED if offer.is_server else "Loading the list…")
        self._changed()
        background_tasks.create_lazy(self._load_catalog(offer), name=f"models {self.client.id} {self.id}")

    async def _load_catalog(self, offer: Offer) -> None:
        models = await asyncio.to_thread(listed_models, offer)
        if not (self.is_deleted or offer.is_server) and offer is self._offer:
            self._models.show(models, "There is no list for this provider. Type the model's name.")
            self._note_unlisted()

    def _address_changed(self) -> None:
        self._address_field.say(None)
        if self._offer.is_server:
            self._models.show([], _NOT_ASKED)
        self._changed()

    async def _entered(self) -> None:
        if self._offer.is_server:
            await self._work(self._list_models)

    def _changed(self) -> None:
        self._changes += 1
        self._say("")
        self._note_unlisted()
        background_tasks.create_lazy(self._explain_key(), name=f"key {self.client.id} {self.id}")

    def _note_unlisted(self) -> None:
        name, names = self._models.value, self._models.names
        is_unlisted = name and names and name not in names
        self._model_field.say(
            "Not in the list: it is used as you typed it." if is_unlisted else None, "plain"
        )

    async def _explain_key(self) -> None:
        with suppress(StudioError):  # The next press of a button reports it.
            address = checked_address(self._address.value, self._offer)
            await self._key.explain(self._connector(Connection(self._offer, address=address)).key_place)

    def _connector(self, connection: Connection) -> Connector:
        return Connector(
            self._context.studio, self._context.graph, self._groups[self._scope.value], connection
        )

    def _checked(self, *, with_model: bool = True) -> Connector:
        offer, field = self._offer, self._address_field
        box: TextBox | ModelList | KeyField = self._address
        try:
            if (address := checked_address(self._address.value, offer)) is None and offer.needs_address:
                raise _Refused("Give the address.")
            field, box = self._model_field, self._models
            name = self._models.value
            is_search = " " in name and name not in self._models.names
            if with_model and (not name or is_search):
                raise _Refused("Pick a model, or type its name.")
            field = box = self._key
            is_free = offer.is_server and self._free.value
            key = checked_key(self._key.pasted)
            connector = self._connector(Connection(offer, name, address, is_free, key))
            if not key and connector.key_place.status.state == "missing":
                raise _Refused(f"Paste your key for {offer.title}.")
        except InputError as error:
            field.say(str(error))
            box.focus()
            raise _Refused(str(error)) from None
        return connector

    async def _work(self, action: Callable[[], Awaitable[None]]) -> None:
        """Do one thing at a time, so that a double click sends no second request."""
        if self._is_busy or not self.value:
            return
        self._set_busy(True)
        changes = self._changes
        try:
            await action()
        except _Refused:
            pass
        except StudioError as error:
            if changes == self._changes:
                self._say(str(error), "danger")
        finally:
            self._set_busy(False)

    def _set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        for button in () if self.is_deleted else (self._list, self._test, self._connect):
            button.props["data-busy"] = is_busy  # A disabled button would lose the focus.

    async def _list_models(self) -> None:
        connector, asked = self._checked(with_model=False), (self._offer, self._address.value)
        self._say("Asking the server…")
        names = await connector.served_models()
        if self.is_deleted or asked != (self._offer, self._address.value):
            return
        self._models.show([Listed(name) for name in names])
        self._models.value = self._models.value or (names[0] if len(names) == 1 else "")
        self._changed()

    async def _try(self) -> None:
        connector, changes = self._checked(), self._changes
        self._say("Sending one small request…")
        result = await connector.test()
        if changes == self._changes:
            self._say(result.message, "ok" if result.ok else "danger")

    async def _apply(self) -> None:
        connector, names, model = self._checked(), self._groups[self._scope.value], self._models.value
        edit = connector.edit()
        edit.apply(self._context.graph)  # An edit that is refused must not replace a key first.
        await connector.save_key()
        self._context.apply(edit)
        self.close()
        who = f"{names[0]} now uses" if len(names) == 1 else f"{counted(len(names), 'agent')} now use"
        toast(f"{who} {model}.", "ok")

    def _say(self, text: str, tone: Tone = "plain") -> None:
        if not self.is_deleted:
            self._outcome.text, self._outcome.props["data-tone"] = text, tone

    def _handle_delete(self) -> None:
        self._key.pasted = ""
        super()._handle_delete()
