"""Real workers on topics of their own. Records go in and come out through kcat, which shares no code with them."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections import defaultdict
from uuid import uuid4

import orjson
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError

from tests.shared import ROOT

COMMAND = [sys.executable, "-c", "from stream.cli import main; main()"]
OUTPUTS = ("belief-updates", "revised-defaults", "alerts", "rejected-reports")
PATIENCE = 180


def eventually(probe, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (found := probe()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found


def replay(model, *logs):
    """Up to the last report. What follows is the silence at the end of the logs, which a patient worker waits out."""
    done = subprocess.run([*COMMAND, "replay", model, *logs], capture_output=True, cwd=ROOT)
    assert done.returncode in (0, 1), done.stderr
    events = [json.loads(line) for line in done.stdout.splitlines()]
    while events and events[-1]["report"] is None:
        events.pop()
    return events


def by_pir(events):
    """Each PIR's events in sequence, without the rejections."""
    found = defaultdict(list)
    for event in sorted((event for event in events if event["sequence"]), key=lambda event: event["sequence"]):
        found[event["pir"]].append(event)
    return dict(found)


class Worker:
    def __init__(self, arguments, log, env=None, command=COMMAND):
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [*command, "serve", "--port", "0", *map(str, arguments)],
                stdout=output,
                stderr=output,
                cwd=ROOT,
                env=os.environ | (env or {}),
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def url(self):
        return eventually(lambda: self._alive() and re.search(r"Serving (http\S+)\n", self.log))[1]

    @property
    def shards(self):
        """Those that it last said it serves."""
        return json.loads(["[]", *re.findall(r"Serving shards (\[.*\])", self.log)][-1])

    def request(self, path, body=None, headers=()):
        request = urllib.request.Request(self.url + path, body, {"Content-Type": "application/json", **dict(headers)})
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def get(self, path):
        status, body = self.request(path)
        assert status == 200, body
        return json.loads(body)

    def metric(self, name):
        lines = self.request("/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"belief_stream_{name}"))

    def says(self, text):
        eventually(lambda: self._alive() and text in self.log)

    def ready(self):
        eventually(lambda: self._alive() and self.request("/readyz")[0] == 200)
        return self

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.wait() == 0, self.log

    def wait(self):
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _alive(self):
        assert self.process.poll() is None, f"status {self.process.returncode}: {self.log}"
        return True


class Site:
    def __init__(self, broker, folder):
        self.broker, self.folder = broker, folder
        self.prefix = f"t{uuid4().hex[:8]}."
        self.options = ["--broker", broker, "--prefix", self.prefix]
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def write(self, name, content):
        """A file of text, or of a JSON line for each item of a list."""
        path = self.folder / name
        path.write_text(content if isinstance(content, str) else "".join(json.dumps(each) + "\n" for each in content))
        return path

    def serve(self, *arguments, **settings):
        log = self.folder / f"{self.prefix}{len(self.workers)}.log"
        self.workers.append(Worker([*self.options, *arguments], log, **settings))
        return self.workers[-1]

    def run(self, name, *arguments, **settings):
        command = [*COMMAND, *name.split(), *self.options, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=PATIENCE, **settings)

    def admin(self, act):
        async def connected():
            client = AIOKafkaAdminClient(bootstrap_servers=self.broker)
            await client.start()
            try:
                return await act(client)
            finally:
                await client.close()

        return asyncio.run(connected())

    def create(self, topic, partitions, **settings):
        configs = {name.replace("_", "."): str(value) for name, value in settings.items()}
        new = NewTopic(self.prefix + topic, partitions, 1, topic_configs=configs)
        assert not self.admin(lambda client: client.create_topics([new])).topic_errors[0][1]

    def settings(self, topic):
        asked = ConfigResource(ConfigResourceType.TOPIC, self.prefix + topic)
        [answer] = self.admin(lambda client: client.describe_configs([asked]))
        return {entry[0]: entry[1] for entry in answer.resources[0][4]}

    def partitions(self):
        """Of its topics, as kcat describes them: `leader`, `replicas` and `isrs`."""
        listed = subprocess.run(["kcat", "-L", "-J", "-b", self.broker], capture_output=True, timeout=PATIENCE).stdout
        topics = json.loads(listed)["topics"] if listed else []
        return [each for topic in topics if topic["topic"].startswith(self.prefix) for each in topic["partitions"]]

    def in_sync(self):
        return {len(each["isrs"]) for each in self.partitions()} == {3}

    def delete_topics(self):
        names = [name for name in self.admin(lambda client: client.list_topics()) if name.startswith(self.prefix)]
        self.admin(lambda client: client.delete_topics(names))

    def producer(self, topic, *options):
        """A kcat that takes lines of KEY, a tab and VALUE, or of just a value."""
        command = ["kcat", "-P", "-E", "-b", self.broker, "-t", self.prefix + topic, "-K", "\t"]
        return [*command, "-X", "enable.idempotence=true", *map(str, options)]

    def produce(self, topic, records, *options):
        """Each record is a key, or None, and a value: bytes, or what to write as JSON."""
        lines = [
            (key.encode() + b"\t" if key else b"") + (value if isinstance(value, bytes) else json.dumps(value).encode())
            for key, value in records
        ]
        subprocess.run(self.producer(topic, *options), input=b"\n".join(lines) + b"\n", check=True, timeout=PATIENCE)

    def consume(self, topic, *options):
        command = ["kcat", "-C", "-e", "-q", "-b", self.broker, "-t", self.prefix + topic, "-X", "fetch.wait.max.ms=10"]
        return subprocess.run([*command, *options], capture_output=True, check=True, timeout=PATIENCE).stdout

    def records(self, topic):
        """As kcat's JSON, with bytes read as Latin-1."""
        found = [json.loads(line.decode("latin-1")) for line in self.consume(topic, "-J").split(b"\n") if line]
        return [each | {"headers": dict(zip(*[iter(each.get("headers", ()))] * 2, strict=True))} for each in found]

    def events(self, *topics, isolation="read_committed"):
        read = (self.consume(topic, "-X", f"isolation.level={isolation}") for topic in topics or OUTPUTS)
        return [orjson.loads(line) for text in read for line in text.splitlines()]

    def drain(self, *topics, run=1):
        """Wait until the group has no lag on these topics, and then none on what it forwarded."""
        group = f"{self.prefix}belief-stream-run{run}"
        for names in ([self.prefix + topic for topic in topics or ["reports"]], [f"{group}-forwarded"]):
            ends = self._ends(names)
            eventually(lambda ends=ends: self._has_reached(group, ends))

    def _has_reached(self, group, ends):
        self._is_served()
        try:
            done = self.admin(lambda client: client.list_consumer_group_offsets(group))
        except KafkaError:
            return False
        return all(partition in done and done[partition].offset >= end for partition, end in ends.items() if end)

    def _ends(self, topics):
        async def ask(admin):
            sizes = {each["topic"]: len(each["partitions"]) for each in await admin.describe_topics()}
            if not all(map(sizes.get, topics)):
                return None
            async with AIOKafkaConsumer(bootstrap_servers=self.broker) as consumer:
                return await consumer.end_offsets([TopicPartition(t, n) for t in topics for n in range(sizes[t])])

        return eventually(lambda: self._is_served() and self.admin(ask))

    def _is_served(self):
        assert any(worker.process.poll() is None for worker in self.workers), self.workers[-1].log
        return True
