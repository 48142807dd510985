"""A Ray head and a Ray worker that talk to 127.0.0.1 and to nothing else.

It prints, as one line of JSON, the environment variables that a command needs to join them. They
stop when its standard input ends.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
    variables = {
        # Else Ray finds the machine's own address by opening a socket towards a public one.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # With usage statistics off, a head still reports that they are off. This is no URL.
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        "RAY_TMPDIR": home,
        "HOME": home,
    }
    os.environ.update(variables)
    # Without this file, a head asks the cloud providers' metadata services where it is running.
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")

    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        # The head has no cores, so whatever is played was sent to the other node.
        cluster.add_node(num_cpus=0, node_ip_address="127.0.0.1", include_dashboard=False)
        cluster.add_node(num_cpus=2, node_ip_address="127.0.0.1")
        variables["RAY_ADDRESS"] = cluster.address
        variables |= {name: value for name, value in os.environ.items() if name == "RAY_AUTH_MODE"}
        print(json.dumps(variables), flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
