"""Real shells, as the judges of a printed command."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

_ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"
OWN_SHELL = "cmd" if sys.platform == "win32" else "sh"


def arguments_from(command, shell=OWN_SHELL):
    """What the program `bouton` receives when this command is given to the shell."""
    if not (program := shutil.which(shell)):
        pytest.skip(f"{shell} is not on PATH")
    lines = re.findall(r"\bbouton( .*)", command)  # If there are two, the second is PowerShell's.
    arguments = lines[-1 if shell == "pwsh" else 0]
    with tempfile.TemporaryDirectory() as folder:
        (echo := Path(folder, "echo.py")).write_text(_ECHO)
        line = f'"{sys.executable}" "{echo}"{arguments}'
        if shell == "cmd":
            call = f'"{program}" /d /s /c "{line}"'
        elif shell == "sh":
            call = [program, "-c", line]
        else:
            (script := Path(folder, "line.ps1")).write_text(f"& {line}", "utf-8-sig")
            call = [program, "-NoProfile", "-File", script]
        quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        return json.loads(subprocess.check_output(call, cwd=folder, env=os.environ | quiet))
