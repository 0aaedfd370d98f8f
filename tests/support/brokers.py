"""Real brokers on loopback, each with a login and a second, TLS port, and a plain client of each.

`put(source, payload)` sends text, bytes or a dict. `got(address)` is every reply so far.
"""

import json
import os
import signal
import socket
import subprocess
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from urllib.parse import quote

import aio_pika
import anyio
import nats
import nats.js.errors
import pika
import redis.asyncio
from paho.mqtt import client as paho

from tests.support.needs import free_port, program

USER, PASSWORD = "ann", "s3cret/w@rd"


def as_bytes(payload):
    payload = json.dumps(payload) if isinstance(payload, dict | list) else payload
    return payload.encode() if isinstance(payload, str) else payload


def certificates(folder):
    """An authority, and one file with a key and a certificate for both ends."""
    new = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for arguments in (
        "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign",
        "-subj /CN=peer -keyout cert.pem -out cert.pem -CA ca.pem -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
    ):
        command = [program("openssl"), *new.split(), *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem", folder / "cert.pem"


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.port, self.tls_port = free_port(), free_port()
        self.process = None
        self.env = {}
        self.replies = defaultdict(list)
        self.ca, self.pem = certificates(folder)
        self.command = self.prepare()

    def url(self, password=PASSWORD, tls=False):
        scheme, port = (self.schemes[1], self.tls_port) if tls else (self.schemes[0], self.port)
        return f"{scheme}://{USER}:{quote(password, safe='')}@127.0.0.1:{port}"

    def start(self):
        self.process = self.spawn(self.command, self.port)

    def spawn(self, command, port):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        while True:
            assert process.poll() is None, (self.folder / "log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return process
            time.sleep(0.05)

    def stop(self):
        end(self.process)

    def close(self):
        self.stop()

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    async def prime(self, source, reply_to):
        """What an operator sets up before anyone publishes."""

    async def wait_for(self, address, count):
        with anyio.fail_after(120):
            while len(replies := await self.got(address)) < count:
                await anyio.sleep(0.05)
        return replies


def end(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
    process.wait()
    with suppress(ProcessLookupError):  # RabbitMQ's script leaves before its server does
        for _ in range(600):
            os.killpg(process.pid, 0)
            time.sleep(0.05)


class Redis(Server):
    schemes = ("redis", "rediss")

    def prepare(self):
        config = f"""
            bind 127.0.0.1
            port {self.port}
            tls-port {self.tls_port}
            tls-cert-file {self.pem}
            tls-key-file {self.pem}
            tls-ca-cert-file {self.ca}
            appendonly yes
            user default off
            user {USER} on >{PASSWORD} ~* &* +@all
        """
        return [program("redis-server"), self.write("redis.conf", config)]

    def client(self):
        return redis.asyncio.from_url(self.url(), protocol=2)

    async def put(self, source, *payloads):
        async with self.client() as client:
            for payload in payloads:
                fields = payload if isinstance(payload, dict) else {"text": payload}
                await client.xadd(source, fields)

    async def got(self, address):
        async with self.client() as client:
            entries = await client.xrange(address)
        return [{k.decode(): v.decode() or None for k, v in f.items()} for _, f in entries]


class Rabbit(Server):
    schemes = ("amqp", "amqps")

    def prepare(self):
        command, mapper = [program("rabbitmq-server")], free_port()
        config = f"""
            listeners.tcp.1 = 127.0.0.1:{self.port}
            listeners.ssl.1 = 127.0.0.1:{self.tls_port}
            distribution.listener.interface = 127.0.0.1
            ssl_options.certfile = {self.pem}
            ssl_options.keyfile = {self.pem}
            ssl_options.cacertfile = {self.ca}
            ssl_options.verify = verify_peer
            ssl_options.fail_if_no_peer_cert = true
            default_user = {USER}
            default_pass = {PASSWORD}
        """
        self.env = {
            "HOME": str(self.folder),
            "ERL_EPMD_PORT": str(mapper),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODENAME": "lucy@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_CONFIG_FILE": self.write("rabbitmq.conf", config),
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.write("plugins", "[]."),
        }
        self.mapper = self.spawn([program("epmd")], mapper)
        return command

    def close(self):
        self.stop()
        end(self.mapper)

    @asynccontextmanager
    async def channel(self):
        async with await aio_pika.connect(self.url()) as connection:
            yield await connection.channel()

    async def put(self, source, *payloads, **properties):
        # Not aio-pika, which would give every message an id.
        with pika.BlockingConnection(pika.URLParameters(self.url())) as connection:
            channel = connection.channel()
            channel.confirm_delivery()
            channel.queue_declare(source, durable=True)
            for payload in payloads:
                about = pika.BasicProperties(delivery_mode=2, **properties)
                channel.basic_publish("", source, as_bytes(payload), about)

    async def got(self, address):
        async with self.channel() as channel:
            queue = await channel.declare_queue(address, durable=True)
            while message := await queue.get(fail=False, no_ack=True):
                about = {"message_id": message.message_id, "correlation": message.correlation_id}
                self.replies[address].append(json.loads(message.body) | about)
        return list(self.replies[address])


class Nats(Server):
    """A server speaks TLS on its only port or not at all, so there are two."""

    schemes = ("nats", "tls")

    def prepare(self):
        def command(port, more=""):
            config = f"""
                listen: 127.0.0.1:{port}
                jetstream {{ store_dir: "{self.folder}/{port}" }}
                authorization {{ user: {USER}, password: "{PASSWORD}" }}
                {more}
            """
            return [program("nats-server"), "-c", self.write(f"{port}.conf", config)]

        files = f'cert_file: "{self.pem}", key_file: "{self.pem}", ca_file: "{self.ca}"'
        secure = command(self.tls_port, f"tls {{ {files}, verify: true }}")
        self.secure = self.spawn(secure, self.tls_port)
        return command(self.port)

    def close(self):
        self.stop()
        end(self.secure)

    @asynccontextmanager
    async def streams(self):
        place = f"127.0.0.1:{self.port}"
        client = await nats.connect(place, user=USER, password=PASSWORD, allow_reconnect=False)
        try:
            yield client.jetstream()
        finally:
            await client.close()

    async def prime(self, source, reply_to):
        async with self.streams() as streams:
            await streams.add_stream(name=source.replace(".", "_"), subjects=[source])

    async def put(self, source, *payloads):
        async with self.streams() as streams:
            for payload in payloads:
                await streams.publish(source, as_bytes(payload))

    async def got(self, address):
        replies = self.replies[address]
        async with self.streams() as streams:
            with suppress(nats.js.errors.NotFoundError):
                stream = await streams.find_stream_name_by_subject(address)
                while message := await streams.get_msg(stream, len(replies) + 1):
                    about = {"message_id": message.headers["Nats-Msg-Id"]}
                    replies.append(json.loads(message.data) | about)
        return list(replies)


class Mosquitto(Server):
    schemes = ("mqtt", "mqtts")

    def prepare(self):
        passwords = self.folder / "passwords"
        create = [program("mosquitto_passwd"), "-c", "-b", passwords, USER, PASSWORD]
        subprocess.run(create, check=True)
        lines = [
            "user root",  # ignored unless it is run as root
            f"password_file {passwords}",
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 100000",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
            f"listener {self.tls_port} 127.0.0.1",
            f"certfile {self.pem}",
            f"keyfile {self.pem}",
            f"cafile {self.ca}",
            "require_certificate true",
        ]
        self.listeners = []
        return [program("mosquitto"), "-c", self.write("mosquitto.conf", "\n".join(lines))]

    def close(self):
        for client in self.listeners:
            client.disconnect()
            client.loop_stop()
        self.stop()

    def client(self, name=""):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5)
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(1, 1)
        terms = paho.Properties(paho.PacketTypes.CONNECT)
        terms.SessionExpiryInterval = 86400 * bool(name)
        client.connect("127.0.0.1", self.port, clean_start=not name, properties=terms)
        return client

    async def prime(self, source, reply_to):
        def keep(_, __, message):
            about = dict(message.properties.UserProperty)
            self.replies[reply_to].append(json.loads(message.payload) | about)

        subscribed = []
        self.listeners.append(client := self.client(f"reader-{reply_to}"))
        client.on_message, client.on_subscribe = keep, lambda *_: subscribed.append(True)
        client.subscribe(reply_to, qos=1)
        client.loop_start()
        while not subscribed:
            await anyio.sleep(0.01)

    async def put(self, source, *payloads, retain=False):
        client = self.client()
        client.loop_start()
        try:
            for payload in payloads:
                sent = client.publish(source, as_bytes(payload), qos=1, retain=retain)
                await anyio.to_thread.run_sync(sent.wait_for_publish, 10)
                assert sent.is_published()
        finally:
            client.disconnect()
            client.loop_stop()

    async def got(self, address):
        return list(self.replies[address])


BROKERS = {"redis": Redis, "rabbitmq": Rabbit, "nats": Nats, "mqtt": Mosquitto}


def attach(home, *queues):
    """Write the home's configuration: one `[[queues]]` entry for each dict."""
    home.create()
    tables = (
        "[[queues]]\n" + "".join(f"{k} = {json.dumps(v, default=str)}\n" for k, v in queue.items())
        for queue in queues
    )
    home.config.write_text("\n".join(tables))
