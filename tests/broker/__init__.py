"""A throwaway Apache Kafka on loopback, run from the release's own Maven artifacts."""

import hashlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
READY = b"Kafka Server started"
LOGGING = """\
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c{1} %m%n
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
logger.server.name=kafka.server.KafkaRaftServer
logger.server.level=INFO
"""


def jars():
    """The folder of Kafka's jars."""
    return from_maven(f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}", "-f", POM, COPY_JARS)


def from_maven(name, *arguments):
    """A folder in the cache, which Maven fills on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "belief-stream"
    folder = cache / name
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fetched = Path(scratch) / "jars"
            _run(["mvn", "-B", "-q", *arguments, f"-DoutputDirectory={fetched}"])
            if not folder.is_dir():
                fetched.rename(folder)
    return folder


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def _run(command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


class Broker:
    """One KRaft node. With `secure`, a dict of settings, it also has a SASL_SSL listener at `secure_address`."""

    def __init__(self, secure=None, format_options=()):
        self.address, self.secure_address, controller = (f"127.0.0.1:{port}" for port in free_ports(3))
        self.folder = Path(tempfile.mkdtemp(prefix="kafka-"))
        self.process = None
        self._format_options, self.controller = format_options, controller
        listeners = f"PLAINTEXT://{self.address}" + (f",SASL_SSL://{self.secure_address}" if secure else "")
        self._settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT",
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            "log.cleaner.backoff.ms": 1000,
            "log.index.size.max.bytes": 1 << 20,
            **(secure or {}),
        }

    def __enter__(self):
        try:
            (self.folder / "log4j2.properties").write_text(LOGGING)
            settings = self.folder / "server.properties"
            settings.write_text("".join(f"{name}={value}\n" for name, value in self._settings.items()))
            tool = ["kafka.tools.StorageTool", "format", "-t", "belief-stream-tests-00A", "-c", settings]
            _run([*self._java(), *tool, *self._format_options])
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log = self.folder / "broker.log"
        with log.open("wb") as output:
            command = [*self._java(), "kafka.Kafka", self.folder / "server.properties"]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + 180
        while READY not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()}")
            time.sleep(0.1)

    def stop(self):
        """Shut down in good order, keeping the data for `start`."""
        self.process.terminate()
        self.process.wait()

    def join(self, number, brokers):
        """Before it starts: be one of these brokers."""
        self._settings |= {
            "node.id": number,
            "controller.quorum.voters": ",".join(f"{n}@{each.controller}" for n, each in enumerate(brokers, 1)),
            "offsets.topic.replication.factor": 3,
            "offsets.topic.num.partitions": 3,
            "transaction.state.log.replication.factor": 3,
            "transaction.state.log.min.isr": 2,
            "transaction.state.log.num.partitions": 3,
            "leader.imbalance.check.interval.seconds": 10,
        }

    def _java(self):
        return [*JAVA, f"-Dlog4j2.configurationFile={self.folder / 'log4j2.properties'}", "-cp", f"{jars()}/*"]


class ThreeBrokers:
    """A cluster with Kafka's default timeouts. Each broker is also a controller."""

    def __init__(self):
        self.brokers = [Broker() for _ in range(3)]
        self.address = ",".join(each.address for each in self.brokers)
        for number, each in enumerate(self.brokers, 1):
            each.join(number, self.brokers)

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as threads:  # none is ready until a second one is
                list(threads.map(Broker.__enter__, self.brokers))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for each in self.brokers:
            each.__exit__()
