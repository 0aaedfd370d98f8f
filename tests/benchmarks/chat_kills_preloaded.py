"""What the fork server of chat_kills loads once. No daemon then has to load an embedding model."""

import lucy.channels.chats.email
import lucy.channels.chats.matrix
import lucy.channels.chats.telegram
import lucy.service.daemon
import tests.support.mail
import tests.support.preloaded
import tests.support.synapse  # noqa: F401
from tests.support.light import LightEmbedder

lucy.service.daemon.make_embedder = lambda *_: LightEmbedder()
