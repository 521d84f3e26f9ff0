"""Connects to a Ray cluster, or starts one that speaks to nothing beyond this machine."""

from __future__ import annotations

import os
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._errors import ArgumentError


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Uses the process's connection to Ray if it has one, and otherwise makes one for the time being."""
    try:
        import ray
    except ImportError as error:
        fix = 'Install tokenwerk with its extra "ray", or run: pip install ray'
        raise ImportError(f"Packing on a cluster needs Ray. {fix}") from error
    if ray.is_initialized():
        if address not in (None, "auto", ray.get_runtime_context().gcs_address):
            raise ArgumentError(f"this process is connected to Ray already; pass ray=True instead of {address!r}")
        yield
        return
    if address in (None, "auto"):
        address = os.environ.get("RAY_ADDRESS") or address
    if address and address.startswith("ray://") and not find_spec("grpc"):
        raise ImportError('An address that begins with ray:// needs Ray Client. Run: pip install "ray[client]"')
    home = None
    if _is_new_cluster(address):
        home = _start_cluster()
    else:
        # Without an address, Ray would start a cluster in its own way if the one that was found has just ended.
        ray.init(address or "auto")
    try:
        yield
    finally:
        ray.shutdown()
        if home:
            shutil.rmtree(home, ignore_errors=True)


def _is_new_cluster(address: str | None) -> bool:
    """Whether `ray.init(address)` would start a cluster. Ray has no public way to ask."""
    from ray._private import services

    find_cluster: Any = services.canonicalize_bootstrap_address
    return address == "local" or (address is None and find_cluster(None) is None)


def _start_cluster() -> Path:
    """Gives the folder that the cluster takes for the user's home, which must last as long as its processes.

    A start that fails may leave some of them running, so it leaves the folder too.
    """
    import ray
    from ray._private import ray_constants

    # Unless the home folder has this file, Ray asks the clouds' metadata services where it runs, even with usage
    # statistics off. The user's own home is not ours to write to.
    home = Path(tempfile.mkdtemp(prefix="tokenwerk-ray-"))
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        **_kept_from_home(),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this keeps a cluster on loopback on every system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    # This process read that last setting when it imported Ray.
    was_enabled, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        with _environment(settings):
            # Ray asks a metadata service about any TPU that it is left to find.
            ray.init("local", include_dashboard=False, num_gpus=0, resources={"TPU": 0})
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_enabled
    return home


def _kept_from_home() -> dict[str, str]:
    """Settings that lead the cluster to what it needs from the real home: Python's packages, and Ray's token."""
    from ray._private import worker

    settings = {"PYTHONUSERBASE": site.getuserbase()}
    # Newer versions of Ray make a token at the first start, and this process then uses it for every later cluster.
    if ensure_token := getattr(worker, "ensure_token_if_auth_enabled", None):
        ensure_token()
    token = os.path.expanduser("~/.ray/auth_token")
    if os.path.isfile(token):
        settings["RAY_AUTH_TOKEN_PATH"] = os.environ.get("RAY_AUTH_TOKEN_PATH") or token
    return settings


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Ray's processes take their settings from the environment of the one that starts them."""
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)
