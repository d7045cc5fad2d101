import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import fcntl
import gc
import json
import pickle

import mpmath
import pytest
from hypothesis import settings

import galactics
from galactics.core.background import background
from galactics.core.storage.digest import digest
from galactics.verify.proving.equivalence import KNOWN

IS_WORKER = "PYTEST_XDIST_WORKER" in os.environ

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
mpmath.mp.prec = 400
gc.set_threshold(200_000)  # as the command does


@pytest.fixture(scope="session", autouse=True)
def _one_core_for_each_worker():
    """Every core has a worker already, and a fork would lose what it has cached. The tests that
    run the command still fork."""
    with pytest.MonkeyPatch.context() as patch:
        for module in ("verify.certify.judge", "pipeline.kinds.gaussian") * IS_WORKER:
            patch.setattr(f"galactics.{module}.background", lambda work, _: background(work, 1))
        yield


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """generated(**keys) is the folder for a spec, made once for all of a run's workers. What was
    proved on the way is handed on too, as it is between the processes of one command."""
    base, seen = tmp_path_factory.getbasetemp(), set()
    shared = base.parent if IS_WORKER else base

    def make(sigma="22.93", target="portable", bits=None, **keys):
        keys = {"name": "g", "sigma": sigma, "target": target, "bits": bits} | keys
        text = "".join(f"{k} = {json.dumps(v)}\n" for k, v in sorted(keys.items()) if v is not None)
        folder = shared / f"generated-{digest(text)[:12]}"
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                folder.with_suffix(".toml").write_text(text)
                before = set(KNOWN)
                galactics.generate(folder, spec=folder.with_suffix(".toml"))
                news = {key: KNOWN[key] for key in KNOWN.keys() - before}
                folder.with_suffix(".proved").write_bytes(pickle.dumps(news))
            elif folder not in seen:
                KNOWN.update(pickle.loads(folder.with_suffix(".proved").read_bytes()))
        seen.add(folder)
        return folder

    return make
