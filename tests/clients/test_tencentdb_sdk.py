"""TencentDB's own TypeScript SDK, from npm, against the gateway."""

import os
import subprocess
from pathlib import Path

from tests.harness.clients import MODULES, PATIENCE

SDK = MODULES / "@tencentdb-agent-memory/memory-sdk-ts-v2/dist/index.js"


def test_every_data_plane_method_works_with_tencentdbs_old_ids(local_account, tmp_path):
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "SDK": str(SDK),
        "ENDPOINT": local_account.server.url(),
        "KEY": local_account.key,
        "ATOM": local_account.client.remember("Staging is reset on Mondays.").id,
    }
    script = Path(__file__).with_name("tencentdb_sdk.mjs")
    done = subprocess.run(["node", script], env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
