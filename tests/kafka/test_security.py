"""TLS and SASL, on a broker that demands them."""

import json
import ssl
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from aiokafka.protocol.admin import CreateAclsRequest

from stream.service.kafka import KafkaOptions, cluster
from tests.broker import Broker
from tests.kafka import pumps
from tests.kafka.site import Site
from tests.shared import require

PASSWORD = "correct-horse-battery"
LOGIN = "org.apache.kafka.common.security.{} required {};"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The broker, and the file of its certificate, which clients must show too."""
    for program in ("java", "mvn", "kcat", "openssl"):
        require(program)
    folder = tmp_path_factory.mktemp("tls")
    key, certificate, both = folder / "key.pem", folder / "certificate.pem", folder / "both.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=kafka -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "listener.name.sasl_ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": LOGIN.format(
            "oauthbearer.OAuthBearerLoginModule", 'unsecuredLoginStringClaim_sub="broker"'
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:u",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": LOGIN.format("plain.PlainLoginModule", f'user_u="{PASSWORD}"'),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": LOGIN.format("scram.ScramLoginModule", ""),
    }
    with Broker(settings, ["--add-scram", f"SCRAM-SHA-512=[name=u,password={PASSWORD}]"]) as broker:
        yield broker, certificate


@pytest.fixture
def site(secured, tmp_path):
    with Site(secured[0].address, tmp_path) as made:
        made.options[1] = secured[0].secure_address
        made.options += ["--tls-cert", str(secured[1]), "--tls-key", str(secured[1].with_name("key.pem"))]
        yield made


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_send_serve_and_watch_log_in_over_tls(site, secured, mechanism):
    site.options += ["--tls-ca", str(secured[1]), "--sasl-mechanism", mechanism, "--sasl-username", "u"]
    secret = site.write("password", PASSWORD + "\r\n")
    sent = site.run("send", site.write("log.jsonl", pumps.reports(5, 5)), "--sasl-password-file", secret)
    assert sent.returncode == 0, sent.stderr
    worker = site.serve(site.write("pump.yaml", pumps.MODEL), env={"BELIEF_STREAM_SASL_PASSWORD": PASSWORD})
    site.drain()
    worker.stop()
    shown = site.run("watch", "--no-follow", "--type", "belief-update", "--sasl-password", PASSWORD)
    assert len(shown.stdout.splitlines()) == 5
    assert PASSWORD not in worker.log + sent.stderr + shown.stderr


def test_each_failure_to_connect_says_why_and_shows_no_password(site, secured):
    login, trust = ["--sasl-username", "u", "--sasl-password", "wrong-secret"], ["--tls-ca", secured[1]]
    for options, complaint in [
        ([*login, *trust], "refused the login of u"),
        ([*login, *trust, "--sasl-mechanism", "SCRAM-SHA-512"], "refused the login of u"),
        ([*login, "--tls"], "certificate verify failed"),
        ([*login, "--broker-timeout", 2], "Check the --tls and --sasl options"),
    ]:
        if "--broker-timeout" in options:
            del site.options[4:]  # the client's certificate, which implies TLS
        done = site.run("watch", *options)
        assert done.returncode == 2
        assert complaint in done.stderr
        assert "wrong-secret" not in done.stderr


def token(subject, lasting=3600):
    """Unsigned, which is what Kafka's own validator takes."""
    parts = {"alg": "none"}, {"sub": subject, "iat": int(time.time()) - 7200, "exp": int(time.time()) + lasting}
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def test_a_worker_logs_in_by_oauth_and_needs_just_the_acls_that_the_manual_lists(site, secured):
    topic, group, transactional_id = 2, 3, 5
    read, write, create, describe_configs = 3, 4, 5, 10
    asked = []

    def allow(kind, *operations):
        for operation in operations:
            request = CreateAclsRequest(kind, site.prefix, 4, "User:worker", "*", operation, 3)  # prefixed; allowed
            site.admin(lambda client, request=request: client._send_request(request))

    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token("worker"), "expires_in": 3600}).encode())

    site.options += ["--tls-ca", str(secured[1]), "--sasl-mechanism", "OAUTHBEARER"]
    log, file = site.write("log.jsonl", pumps.reports(5, 5)), site.write("token", token("worker", lasting=-3600))
    assert "refused the login of the token" in site.run("send", log, "--sasl-token-file", file).stderr
    file.write_text(token("worker") + "\n")
    allow(topic, read, write, describe_configs)
    allow(group, read)
    allow(transactional_id, write)
    assert "needs the ACL Create" in site.run("send", log, "--sasl-token-file", file).stderr
    allow(topic, create)
    with HTTPServer(("127.0.0.1", 0), Issuer) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        login = ["--sasl-token-url", f"http://127.0.0.1:{server.server_port}/token", "--sasl-scope", "kafka"]
        login += ["--sasl-username", "id", "--sasl-password", PASSWORD, "--sasl-extension", "logicalCluster=one"]
        worker = site.serve(site.write("pump.yaml", pumps.MODEL), *login).ready()
        assert worker.request("/reports", log.read_bytes())[0] == 200
        server.shutdown()
    assert len(site.events("belief-updates")) == 5
    basic = b64encode(f"id:{PASSWORD}".encode()).decode()
    assert asked == [(f"Basic {basic}", b"grant_type=client_credentials&scope=kafka")]


def test_a_plain_authority_is_trusted_where_python_is_strict(tmp_path, monkeypatch):
    for command in [
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.pem",
        "req -newkey rsa:2048 -nodes -subj /CN=kafka -keyout kafka.key -out kafka.csr",
        "x509 -req -in kafka.csr -CA ca.pem -CAkey ca.key -set_serial 1 -out kafka.pem",
    ]:
        subprocess.run([require("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "kafka.pem", tmp_path / "kafka.key")

    def strict(create=ssl.create_default_context, **settings):
        (context := create(**settings)).verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13
        return context

    def shake_hands(client, name):
        up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
        ends = [client.wrap_bio(down, up, server_hostname=name), server.wrap_bio(up, down, server_side=True)]
        for end in ends * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
        return ends[0].getpeercert()

    monkeypatch.setattr(ssl, "create_default_context", strict)
    ours = cluster._security(KafkaOptions(broker="", tls_ca=tmp_path / "ca.pem"))["ssl_context"]
    assert shake_hands(ours, "kafka")
    for client, name in [(strict(cafile=tmp_path / "ca.pem"), "kafka"), (ours, "impostor")]:
        with pytest.raises(ssl.SSLCertVerificationError):
            shake_hands(client, name)
