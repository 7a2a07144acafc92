"""A throwaway Apicurio Registry on loopback, in memory. It offers the REST API of Confluent's Schema Registry."""

import json
import subprocess
import tarfile
import time
import urllib.request
from contextlib import contextmanager

from tests.broker import JAVA, free_ports, from_maven

VERSION = "2.3.1.Final"
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
PATH = "/apis/ccompat/v6"


@contextmanager
def running_registry(folder):
    """Gives its port."""
    artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
    with tarfile.open(next(from_maven(f"apicurio-{VERSION}", COPY, artifact).iterdir())) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    (port,), log = free_ports(1), folder / "registry.log"
    settings = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    with log.open("wb") as output:
        command = [*JAVA, *settings, "-jar", next(folder.glob("*-runner.jar"))]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=folder)
    try:
        deadline = time.monotonic() + 180
        while b"Using In Memory" not in log.read_bytes() or b"Listening on" not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The registry did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield port
    finally:
        process.kill()
        process.wait()


def register(url, subject, kind, schema, **references):
    """Returns the five bytes that begin a record of this schema. Each reference is a subject, with its file's name."""
    needed = [{"name": name, "subject": other, "version": 1} for other, name in references.items()]
    body = json.dumps({"schemaType": kind, "schema": schema, "references": needed}).encode()
    headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
    with urllib.request.urlopen(urllib.request.Request(f"{url}/subjects/{subject}/versions", body, headers)) as answer:
        return json.load(answer)["id"].to_bytes(5)
