import ssl
import stat
from socket import create_connection

import httpx
import pytest

from infra.stack import Stack


def test_a_folder_that_was_there_is_made_private(tmp_path):
    tmp_path.chmod(0o755)
    Stack(tmp_path, 1, 2)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


@pytest.mark.slow
def test_seaweedfs_gives_a_file_only_to_the_holder_of_its_keys(stack, s3):
    content = bytes(range(256)) * 80_000  # several chunks on the volume server
    s3.pipe_file("thenwhat/private", content)
    s3.copy("thenwhat/private", "thenwhat/copy")
    assert s3.cat_file("thenwhat/copy") == content
    gateway, filer = (f"http://127.0.0.1:{stack.s3_port + offset}" for offset in (0, 3))
    for url in (f"{gateway}/thenwhat/private", f"{filer}/buckets/thenwhat/private"):
        assert httpx.get(url).status_code in (401, 403)
        assert httpx.delete(url).status_code in (401, 403)


@pytest.mark.slow
@pytest.mark.parametrize("offset", range(4))
def test_seaweedfs_grpc_ports_ask_for_a_certificate(offset, stack, s3):
    tls = ssl.create_default_context(cafile=stack.folder / "seaweedfs.pem")
    tls.set_alpn_protocols(["h2"])
    with (
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
        create_connection(("127.0.0.1", stack.s3_port + 10_000 + offset), 30) as plain,
        tls.wrap_socket(plain, server_hostname="127.0.0.1") as connection,
    ):
        connection.recv(1)
