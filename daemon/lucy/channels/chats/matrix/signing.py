"""Cross-signing Lucy's device, which nio does not do. Clients may ignore an unsigned one."""

import base64
import hashlib
import hmac
import json
import secrets
from contextlib import suppress

from Crypto.Cipher import AES
from Crypto.Hash import SHA256
from Crypto.Protocol.KDF import HKDF
from Crypto.Signature import eddsa

from lucy.channels.chats.matrix.api import Api, RefusedError, part
from lucy.channels.chats.matrix.saved import Saved
from lucy.errors import LucyError
from lucy.model.messages import Json
from lucy.settings.chats.entry import read_secret
from lucy.settings.chats.matrix import MatrixSettings

SECRET = "m.cross_signing.self_signing"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


class UnsignedError(LucyError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"Lucy cannot sign its device, so clients may not encrypt for it: {reason}. "
            "Set `recovery_key` to the recovery key of Lucy's account."
        )


class SigningKey:
    def __init__(self, seed: bytes) -> None:
        self._key = eddsa.import_private_key(seed)
        self.public = _encoded(self._key.public_key().export_key(format="raw"))

    def described(self, user: str, usage: str) -> Json:
        return {"user_id": user, "usage": [usage], "keys": {f"ed25519:{self.public}": self.public}}

    def signed(self, user: str, content: Json) -> Json:
        bare = {key: content[key] for key in content.keys() - {"signatures", "unsigned"}}
        canonical = json.dumps(bare, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        signature = eddsa.new(self._key, "rfc8032").sign(canonical.encode())
        return bare | {"signatures": {user: {f"ed25519:{self.public}": _encoded(signature)}}}


async def own_keys(api: Api, user: str, device: str) -> tuple[Json, Json]:
    """As the server has them: the device's keys, and the account's key for signing devices."""
    found = await api.post("keys", "query", body={"device_keys": {user: [device]}})
    return part(found, "device_keys", user, device), part(found, "self_signing_keys", user, "keys")


async def cross_sign(
    api: Api, settings: MatrixSettings, saved: Saved, device: str, *, visiting: bool
) -> None:
    """An account without an identity is given one. One that exists is never replaced."""
    user = settings.user
    keys, signer = await own_keys(api, user, device)
    if signer.keys() & part(keys, "signatures", user).keys():
        return
    try:
        if signer:
            key = await _find_key(api, settings, saved, signer)
        if visiting:
            return
        if not signer:
            key = await _make_identity(api, user, saved)
        request = {user: {device: key.signed(user, keys)}}
        if (await api.post("keys", "signatures", "upload", body=request)).get("failures"):
            raise UnsignedError("the homeserver refused the signature")
    except RefusedError:
        raise UnsignedError("the homeserver refused to store or give the keys") from None


def unseal(recovery_key: str, name: str, sealed: Json) -> bytes | None:
    """A secret from the account's storage, or None if this is not the key to it."""
    with suppress(ValueError, OverflowError, KeyError):
        number = 0
        for letter in "".join(recovery_key.split()):
            number = number * 58 + _BASE58.index(letter)
        key = number.to_bytes(35)[2:34]  # between a prefix and a parity byte
        keys = HKDF(key, 64, bytes(32), SHA256, context=name.encode())
        cipher_key, mac_key = keys[:32], keys[32:]
        data, start = _decoded(sealed["ciphertext"]), _decoded(sealed["iv"])
        if hmac.compare_digest(hmac.digest(mac_key, data, "sha256"), _decoded(sealed["mac"])):
            return AES.new(cipher_key, AES.MODE_CTR, nonce=b"", initial_value=start).decrypt(data)
    return None


async def _find_key(api: Api, settings: MatrixSettings, saved: Saved, signer: Json) -> SigningKey:
    if saved.identity and (made := _derived(saved, "self_signing")).public in signer.values():
        return made
    if not (recovery_key := read_secret(settings.recovery_key, settings.recovery_key_file)):
        raise UnsignedError("the account's identity was made elsewhere")
    stored = await api.get("user", settings.user, "account_data", SECRET)
    for sealed in part(stored, "encrypted").values():
        seed = unseal(recovery_key, SECRET, sealed)
        if seed and (key := SigningKey(_decoded(seed.decode()))).public in signer.values():
            return key
    raise UnsignedError("that recovery key does not open the account's identity")


async def _make_identity(api: Api, user: str, saved: Saved) -> SigningKey:
    saved.identity = saved.identity or secrets.token_hex(32)
    saved.save()
    master = _derived(saved, "master")
    request = {"master_key": master.described(user, "master")}
    for usage in ("self_signing", "user_signing"):
        request[f"{usage}_key"] = master.signed(user, _derived(saved, usage).described(user, usage))
    await api.post("keys", "device_signing", "upload", body=request)
    return _derived(saved, "self_signing")


def _derived(saved: Saved, usage: str) -> SigningKey:
    return SigningKey(hmac.digest(saved.identity.encode(), usage.encode(), hashlib.sha256))


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode().rstrip("=")


def _decoded(text: str) -> bytes:
    return base64.b64decode(text + "==")
