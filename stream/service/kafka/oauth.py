"""Tokens for SASL OAUTHBEARER: from a file that something else keeps fresh, or by OAuth's client credentials."""

import asyncio
from base64 import b64encode
from time import monotonic
from urllib.parse import quote_plus

import aiohttp
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from stream.service.kafka.options import KafkaOptions

_TIMEOUT = aiohttp.ClientTimeout(total=10)


class NoToken(KafkaConnectionError):  # type: ignore[misc]
    """To aiokafka it is a connection that failed, and is tried again. The message holds no secret."""


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, options: KafkaOptions) -> None:
        self._options = options
        self._fetching = asyncio.Lock()
        self._token, self._renew_at = "", 0.0

    def extensions(self) -> dict[str, str]:
        return dict(each.split("=", 1) for each in self._options.sasl_extension)

    async def token(self) -> str:
        if file := self._options.sasl_token_file:
            try:
                return file.read_text("utf-8-sig", errors="replace").strip()
            except OSError as error:
                raise NoToken(f"{file} cannot be read: {error.strerror}") from None
        async with self._fetching:
            if monotonic() >= self._renew_at:
                self._token, lifetime = await self._fetch()
                self._renew_at = monotonic() + lifetime / 2
            return self._token

    async def _fetch(self) -> tuple[str, float]:
        """RFC 6749, section 4.4."""
        options = self._options
        assert options.sasl_token_url
        client = f"{quote_plus(options.sasl_username or '')}:{quote_plus(options.sasl_password or '')}"
        headers = {"Authorization": f"Basic {b64encode(client.encode()).decode()}"}
        form = {"grant_type": "client_credentials"} | ({"scope": options.sasl_scope} if options.sasl_scope else {})
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, headers=headers) as session,
                session.post(options.sasl_token_url, data=form, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise NoToken(f"--sasl-token-url answered HTTP {response.status}")
                answer = await response.json(content_type=None)
                return answer["access_token"], float(answer.get("expires_in", 60))
        except (aiohttp.ClientError, OSError, ValueError, LookupError, TypeError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise NoToken(f"--sasl-token-url gave no token: {cause}") from None
