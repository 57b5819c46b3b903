"""A PulseAudio server of the tests' own, with two null sinks: `room`, which is heard, and `call`."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def server():
    """The process, and the environment in which a client reaches it and nothing else."""
    with tempfile.TemporaryDirectory() as folder:  # short, as a socket's path must be
        homes = ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH", "HOME"]
        buses = ["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"]
        environment = (
            os.environ | dict.fromkeys(homes, folder) | dict.fromkeys(buses, f"unix:path={folder}/none")
        )
        environment |= {"PULSE_SERVER": f"unix:{folder}/native", "JACK_DEFAULT_SERVER": Path(folder).name}
        environment |= {"PULSE_SOURCE": "room.monitor", "PULSE_SINK": "call", "JACK_NO_START_SERVER": "1"}
        # With no rewinds, a null sink's monitor gives exactly what was played.
        sink = "module-null-sink rate=48000 channels=1 format=float32le norewinds=1 sink_name="
        modules = [f"{sink}room", f"{sink}call", "module-native-protocol-unix"]
        flags = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--realtime=no", "--high-priority=no"]
        loads = [f"--load={module}" for module in modules]
        with running("pulseaudio", *flags, *loads, env=environment, stderr=subprocess.DEVNULL) as process:
            while not Path(folder, "native").exists():
                assert process.poll() is None, "pulseaudio did not start"
                time.sleep(0.05)
            yield process, environment
