"""Installs packages into new environments, and runs them with no variables set."""

import os
import subprocess

JOB = ["example/recipe.toml", "example/images/part-1.jpg"]
# The Python that ./dev ran with, and so built the wheel for.
PYTHON = os.environ.get("FOVEAL_DEV_PYTHON", "python3")


def attempt(folder, *command, env=None):
    env = env or {"ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def run(folder, *command, env=None):
    done = attempt(folder, *command, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(folder, name, *arguments):
    """In the environment `name`, made if need be. It gets our variables, to find its index."""
    outside = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    if not (folder / name).exists():
        run(folder, PYTHON, "-m", "venv", name, env=outside)
    return run(folder, folder / name / "bin" / "pip", *arguments, env=outside)


def install(folder, name, *requirements):
    """Returns the environment's bin folder."""
    pip(folder, name, "install", "--no-compile", *requirements)
    return folder / name / "bin"
