"""A real Dask cluster and a real S3 server, on 127.0.0.1."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

from tests.support.data import missing, need

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


def _start(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.kill)
    return process


def _wait_for(is_ready, process):
    deadline = time.monotonic() + 180
    while not is_ready():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def dask_cluster(folder):
    """The address of a scheduler, and its two worker processes."""
    distributed = need("distributed")
    with ExitStack() as stack:

        def start(*arguments):
            return _start(stack, [sys.executable, "-m", "dask", *arguments, *_LOCAL], cwd=folder)

        card = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", card)
        _wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"), scheduler)
        address = json.loads(card.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", folder]
        workers = [start("worker", address, *options) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


@contextmanager
def s3_server(folder):
    """SeaweedFS, with the bucket "corpus". This process and its children are set up to use it."""
    s3fs = need("s3fs")
    weed = shutil.which("weed") or missing("no `weed` on the PATH: install SeaweedFS")
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _PORTS]
        ports = {name: each.getsockname()[1] for name, each in zip(_PORTS, sockets, strict=True)}
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    # These stay set: a client that outlives the server must not turn to AWS.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(settings)
    flags = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 30,
        "s3.port.iceberg": 0,
        "filer.localSocket": folder / "filer",
        "s3.localSocket": folder / "s3",
    }
    with ExitStack() as stack:
        command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        log = stack.enter_context((folder / "log").open("wb"))
        server = _start(stack, command, cwd=folder, stdout=log, stderr=log)
        stack.callback(s3fs.S3FileSystem.clear_instance_cache)

        def is_listening():
            with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
                return True

        _wait_for(is_listening, server)
        system = s3fs.S3FileSystem(use_listings_cache=False)
        system.mkdir("corpus")
        yield system
