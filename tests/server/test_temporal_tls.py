"""The embedded Temporal speaks no TLS, so these tests put a proxy that does in front of it."""

import asyncio
import ssl
from contextlib import asynccontextmanager, suppress

import hpack
import pytest
import trustme

from clients.temporal import TemporalUnavailable
from jurat.errors import JuratError
from server.settings import Settings
from server.temporal import connect

_PREFACE_BYTES, _FRAME_HEAD_BYTES, _HEADERS_FRAME = 24, 9, 1


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def files(authority, tmp_path):
    paths = {f"temporal_{name}_file": tmp_path / f"{name}.pem" for name in ("ca", "cert", "key")}
    client = authority.issue_cert("jurat.invalid")
    for pem, path in zip(
        (authority.cert_pem, client.cert_chain_pems[0], client.private_key_pem), paths.values(), strict=True
    ):
        pem.write_to_path(path)
    return paths


@asynccontextmanager
async def tls_proxy(authority, temporal, mutual=False):
    """Gives its address, and the plain bytes that clients have sent through it."""
    context, sent, writers = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), bytearray(), []
    context.set_alpn_protocols(["h2"])
    authority.issue_cert("127.0.0.1").configure_cert(context)
    if mutual:
        authority.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED

    async def copy(reader, writer, record):
        with suppress(OSError):
            while chunk := await reader.read(65536):
                record += chunk
                writer.write(chunk)

    async def forward(reader, writer):
        back_reader, back_writer = await asyncio.open_connection(*temporal.address.split(":"))
        writers.extend((writer, back_writer))
        await asyncio.gather(copy(reader, back_writer, sent), copy(back_reader, writer, bytearray()))

    async with await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context) as proxy:
        try:
            yield f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}", sent
        finally:
            for writer in writers:
                writer.transport.abort()


def first_headers(sent):
    frames = sent[_PREFACE_BYTES:]
    while True:
        end = _FRAME_HEAD_BYTES + int.from_bytes(frames[:3])
        if frames[3] == _HEADERS_FRAME:
            return dict(hpack.Decoder().decode(bytes(frames[_FRAME_HEAD_BYTES:end])))
        frames = frames[end:]


async def ping(address, **settings):
    await (await connect(Settings(temporal_address=address, **settings))).ping()


async def test_a_client_certificate_gets_through_mutual_tls(authority, temporal, files):
    async with tls_proxy(authority, temporal, mutual=True) as (address, sent):
        with pytest.raises(TemporalUnavailable):
            await ping(address, temporal_ca_file=files["temporal_ca_file"])
        assert not sent
        await ping(address, **files)
        assert "authorization" not in first_headers(sent)


async def test_an_api_key_goes_as_a_bearer_token(authority, temporal, files):
    async with tls_proxy(authority, temporal) as (address, sent):
        await ping(address, temporal_api_key="dummy", temporal_ca_file=files["temporal_ca_file"])
    assert first_headers(sent)["authorization"] == "Bearer dummy"


async def test_a_server_that_no_trusted_authority_vouches_for_is_sent_nothing(authority, temporal):
    async with tls_proxy(authority, temporal) as (address, sent):
        with pytest.raises(TemporalUnavailable):
            await ping(address, temporal_api_key="dummy")
    assert not sent


@pytest.mark.parametrize("setting", [{"temporal_tls": True}, {"temporal_api_key": "dummy"}])
async def test_tls_never_falls_back_to_plain_text(temporal, setting):
    await ping(temporal.address)
    with pytest.raises(TemporalUnavailable):
        await ping(temporal.address, **setting)


async def test_a_missing_file_or_half_a_pair_is_named(temporal, files, tmp_path):
    with pytest.raises(JuratError, match=r"absent\.pem"):
        await ping(temporal.address, temporal_ca_file=tmp_path / "absent.pem")
    with pytest.raises(JuratError, match="JURAT_TEMPORAL_KEY_FILE"):
        await ping(temporal.address, temporal_cert_file=files["temporal_cert_file"])
