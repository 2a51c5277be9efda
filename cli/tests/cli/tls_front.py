"""Puts TLS in front of a loopback port, until its input ends. It prints its own port.

It makes its certificates in the working folder. With a second argument it demands the client's.
"""

import asyncio
import contextlib
import ssl
import subprocess
import sys


def certify(name: str, *options: str) -> None:
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    request = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(request, check=True, capture_output=True)


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    answers, requests = await asyncio.open_connection("127.0.0.1", int(sys.argv[1]))
    await asyncio.gather(copy(reader, requests), copy(answers, writer))


async def main() -> None:
    certify("authority")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("client", *signed)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="authority.pem")
    tls.load_cert_chain("server.pem", "server.key")
    tls.set_alpn_protocols(["http/1.1", "h2"])
    tls.verify_mode = ssl.CERT_REQUIRED if sys.argv[2:] else ssl.CERT_NONE
    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=tls)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
