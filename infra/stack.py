"""`make up` and `make down`: Prefect's server, a worker and SeaweedFS, for this user alone."""

import contextlib
import datetime
import ipaddress
import json
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import s3fs
import typer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from thenwhat.environment import loopback_without_proxy

_PROJECT = Path(__file__).parent.parent.absolute()
_BIN = Path(sys.executable).parent
_HOST, _BUCKET, _POOL = "127.0.0.1", "thenwhat", "thenwhat"
_LEASES_ON_DISK = "prefect.server.concurrency.lease_storage.filesystem"
_START_TIMEOUT_SECONDS = 180
_STOP_TIMEOUT_SECONDS = 45


class Stack:
    """The three services, with their data, secrets, logs and process ids in one private folder."""

    def __init__(self, folder: Path, prefect_port: int, s3_port: int) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)  # it holds the secrets, and may have been there already
        self.prefect_port, self.s3_port = prefect_port, s3_port

    def up(self) -> None:
        """Start whatever is not running, and deploy."""
        exports = (
            f"export {name}={shlex.quote(value)}\n" for name, value in self.settings().items()
        )
        (self.folder / "env").write_text("".join(exports))
        self.start_s3()
        self.start_server()
        # `prefect work-pool create` would fetch from GitHub, and a worker makes its own pool.
        pool = ["--pool", _POOL, "--type", "process", "--install-policy", "never"]
        self._start("worker", [str(_BIN / "prefect"), "worker", "start", *pool])
        self._wait_for("worker", lambda: "started!" in self._log("worker").read_text())
        if self.prefect("--no-prompt", "deploy", "--all").returncode:
            sys.exit(f"`prefect deploy --all` failed: see {self._log('commands')}.")

    def down(self) -> None:
        for name in ("worker", "server", "s3"):
            self.stop(name)

    def settings(self) -> dict[str, str]:
        """The environment variables of the services, and of a shell that uses them."""
        keys, password = self._keys(), f"thenwhat:{self._secret('prefect')}"
        origins = (f"http://{host}:{self.prefect_port}" for host in (_HOST, "localhost"))
        return loopback_without_proxy() | {
            "PREFECT_HOME": str(self.folder / "prefect"),
            "PREFECT_API_URL": f"http://{_HOST}:{self.prefect_port}/api",
            "PREFECT_API_AUTH_STRING": password,
            "PREFECT_SERVER_API_AUTH_STRING": password,
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": ",".join(origins),
            # In memory, a restart during a run would lose track of its deployment's one slot.
            "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": _LEASES_ON_DISK,
            "DO_NOT_TRACK": "1",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            "AWS_ENDPOINT_URL_S3": f"http://{_HOST}:{self.s3_port}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_EC2_METADATA_DISABLED": "true",
            "THENWHAT_STORE": f"s3://{_BUCKET}/store",
        }

    def prefect(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        with self._log("commands").open("ab") as log:
            command, env = [str(_BIN / "prefect"), *arguments], os.environ | self.settings()
            return subprocess.run(command, cwd=_PROJECT, env=env, stdout=log, stderr=log)

    def start_server(self) -> None:
        start = ["server", "start", "--host", _HOST, "--port", str(self.prefect_port)]
        self._start("server", [str(_BIN / "prefect"), *start], self.prefect_port)
        self._wait_for("server", lambda: _is_listening(self.prefect_port))

    def start_s3(self) -> None:
        data = self.folder / "s3"
        data.mkdir(exist_ok=True)
        self._write_security_config()
        ports = enumerate(("s3", "master", "volume", "filer"), start=self.s3_port)
        origin = self.settings()["AWS_ENDPOINT_URL_S3"]
        options = [
            *(f"-dir={data}", f"-ip={_HOST}", f"-ip.bind={_HOST}", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=1024", "-volume.max=1000", "-volume.preStopSeconds=0"),
            *("-s3", "-s3.port.iceberg=0", f"-s3.config={self.folder / 's3.json'}"),
            *(f"-{part}.port={port}" for port, part in ports),
            *(f"-{part}.allowedOrigins={origin}" for part in ("s3", "filer")),
            # Swapped. With its usual port, SeaweedFS 4.12 to 4.20 writes the master's address in
            # two ways and reconnects, and may then spin on a whole core for good.
            f"-master.port.grpc={self.s3_port + 10_002}",
            f"-volume.port.grpc={self.s3_port + 10_001}",
        ]
        self._start("s3", [_seaweedfs(self.folder), "server", *options], self.s3_port)
        self._wait_for("s3", lambda: _is_listening(self.s3_port))
        self._wait_for("s3", lambda: _takes_writes(self.s3()))

    def s3(self) -> s3fs.S3FileSystem:
        keys = self._keys()
        return s3fs.S3FileSystem(
            key=keys["accessKey"],
            secret=keys["secretKey"],
            endpoint_url=self.settings()["AWS_ENDPOINT_URL_S3"],
            use_listings_cache=False,
        )

    def process(self, name: str) -> psutil.Process | None:
        """The process that we started, and not one that has its id by now."""
        with contextlib.suppress(FileNotFoundError, psutil.Error):
            pid, created = json.loads((self.folder / f"{name}.pid").read_text())
            process = psutil.Process(pid)
            is_same = abs(process.create_time() - created) < 5
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    def stop(self, name: str) -> None:
        if leader := self.process(name):
            family = [leader, *leader.children(recursive=True)]
            os.killpg(leader.pid, signal.SIGTERM)
            deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
            while self.process(name) and time.monotonic() < deadline:
                time.sleep(0.2)
            for member in psutil.wait_procs(family, timeout=3)[1]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        (self.folder / f"{name}.pid").unlink(missing_ok=True)

    def _start(self, name: str, command: list[str], port: int | None = None) -> None:
        if self.process(name):
            return
        if port and _is_listening(port):
            sys.exit(f"Port {port} is taken: set PREFECT_PORT or S3_PORT to another.")
        with self._log(name).open("wb") as log:
            started = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | self.settings() | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # Prefect turns SIGTERM into SIGINT, which a job in the background ignores.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        created = psutil.Process(started.pid).create_time()
        (self.folder / f"{name}.pid").write_text(json.dumps([started.pid, created]))

    def _wait_for(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_TIMEOUT_SECONDS
        while not is_ready():
            if not self.process(name) or time.monotonic() > deadline:
                sys.exit(f"The {name} service did not start: see {self._log(name)}.")
            time.sleep(0.5)

    def _keys(self) -> dict[str, str]:
        path = self.folder / "s3.json"
        if not path.exists():
            keys = {"accessKey": secrets.token_hex(10), "secretKey": secrets.token_hex(20)}
            identity = {"name": "thenwhat", "credentials": [keys], "actions": ["Admin"]}
            path.write_text(json.dumps({"identities": [identity]}))
        return dict(json.loads(path.read_text())["identities"][0]["credentials"][0])

    def _secret(self, name: str) -> str:
        path = self.folder / f"{name}.secret"
        if not path.exists():
            path.write_text(secrets.token_hex(20))
        return path.read_text()

    def _write_security_config(self) -> None:
        """S3's keys guard only its own port. The others need tokens for HTTP, and TLS for gRPC."""
        certificate = self.folder / "seaweedfs.pem"
        if not certificate.exists():
            certificate.write_bytes(_self_signed_certificate())
        # Relative to the folder that SeaweedFS runs in, where it also looks for this file.
        lines = [f'grpc.ca = "{certificate.name}"']
        for part in ("master", "volume", "filer", "s3", "client"):
            lines += [f'grpc.{part}.{field} = "{certificate.name}"' for field in ("cert", "key")]
        for use in ("signing", "signing.read", "filer_signing", "filer_signing.read"):
            lines.append(f'jwt.{use}.key = "{self._secret("seaweedfs")}"')
            lines.append(f"jwt.{use}.expires_after_seconds = 600")  # a busy machine outlasts 10
        (self.folder / "security.toml").write_text("\n".join(lines))

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"


def _seaweedfs(folder: Path) -> str:
    prefix = folder / "seaweedfs"
    if program := shutil.which("weed") or shutil.which(prefix / "bin" / "weed"):
        return str(program)
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        sys.exit("SeaweedFS is needed: put its `weed` on the PATH, or install micromamba or conda.")
    print(f"Installing SeaweedFS from conda-forge into {prefix}...")
    subprocess.run(
        [installer, "create", "-qy", "-p", prefix, "-c", "conda-forge", "seaweedfs"], check=True
    )
    return str(prefix / "bin" / "weed")


def _self_signed_certificate() -> bytes:
    """A certificate for loopback and its private key, as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=thenwhat")
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(_HOST))])
    validity = now - datetime.timedelta(days=1), now + datetime.timedelta(days=36_500)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), *validity
    )
    certificate = builder.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem) + private


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _takes_writes(fs: s3fs.S3FileSystem) -> bool:
    try:
        fs.makedirs(_BUCKET, exist_ok=True)
        fs.pipe_file(f"{_BUCKET}/ready", b"ready")
    except OSError:
        return False
    return True


def main(
    action: str, folder: Path = _PROJECT / ".stack", prefect_port: int = 4200, s3_port: int = 8333
) -> None:
    """ACTION is up or down. SeaweedFS also takes the next 3 ports, and all 4 plus 10,000."""
    os.environ.update(loopback_without_proxy())
    stack = Stack(folder, prefect_port, s3_port)
    if action == "down":
        stack.down()
        print(f"Stopped. The store and Prefect's database are kept in {stack.folder}.")
    elif action == "up":
        stack.up()
        print(f"Prefect's UI: http://{_HOST}:{prefect_port}")
        print(f"To point this shell at it and at the store: source {stack.folder / 'env'}")
        print("The UI's password is then in $PREFECT_API_AUTH_STRING.")
        print("To run now: prefect deployment run thenwhat/nightly")
    else:
        raise typer.BadParameter("ACTION is up or down.")


if __name__ == "__main__":
    typer.run(main)
