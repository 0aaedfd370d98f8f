"""Signing in as the same device each time, since people's keys are sent to a device."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lucy.channels.chats.matrix.api import Api, RefusedError, SignedOutError, string
from lucy.channels.chats.matrix.saved import Saved
from lucy.errors import LucyError
from lucy.settings.chats.entry import read_secret
from lucy.settings.chats.matrix import MatrixSettings


@asynccontextmanager
async def signed_in(
    api: Api, settings: MatrixSettings, saved: Saved, *, visiting: bool
) -> AsyncIterator[str]:
    """Gives the device's id."""
    if settings.token or settings.token_file:
        yield await _device_of(api, read_secret(settings.token, settings.token_file), settings)
        return
    has_device, is_signed_in = saved.keys(saved.device).exists(), False
    if has_device and saved.homeserver == settings.homeserver:
        try:
            is_signed_in = await _device_of(api, saved.token, settings) == saved.device
        except SignedOutError as error:  # others send nothing more to a device that was removed
            has_device = error.keeps_device
    if is_signed_in:
        yield saved.device
    elif visiting:
        await _log_in(api, settings, device := _new_device())
        try:
            yield device
        finally:
            await api.post("logout")
    else:
        if not has_device:
            saved.keys(saved.device).unlink(missing_ok=True)
            saved.device, saved.homeserver = _new_device(), ""
            saved.save()
            saved.keys(saved.device).touch(mode=0o600)
        saved.token = await _log_in(api, settings, saved.device)
        saved.homeserver = settings.homeserver
        saved.save()
        yield saved.device


async def _device_of(api: Api, token: str, settings: MatrixSettings) -> str:
    api.use(token.strip())
    about = await api.get("account", "whoami")
    _require_user(about["user_id"], settings)
    if not (device := string(about, "device_id")):
        raise LucyError("That token has no device, so it cannot encrypt. Use one from a login.")
    return device


async def _log_in(api: Api, settings: MatrixSettings, device: str) -> str:
    request = {
        "type": "m.login.password",
        "identifier": {"type": "m.id.user", "user": settings.user},
        "password": read_secret(settings.password, settings.password_file),
        "device_id": device,
        "initial_device_display_name": "Lucy",
    }
    try:
        session = await api.post("login", body=request)
    except RefusedError as error:
        advice = "Check `user` and `password`." if error.status == 403 else "Try a `token`."
        raise LucyError(f"Cannot sign in as {settings.user}. {error} {advice}") from None
    _require_user(session["user_id"], settings)
    api.use(session["access_token"])
    return str(session["access_token"])


def _require_user(user: str, settings: MatrixSettings) -> None:
    if user != settings.user:
        raise LucyError(f"That login belongs to {user}, not to {settings.user}. Check `user`.")


def _new_device() -> str:
    return f"LUCY{secrets.token_hex(4).upper()}"
