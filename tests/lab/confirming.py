"""Runs a report's confirm commands on a lab host, as its administrator would."""

import re
from pathlib import Path

from tests.lab.hosts import TRIXIE

# A command may well fail, since that is how it confirms a fault. These mean that it is wrong.
MISTAKE = re.compile(
    r"(?im)usage|(invalid|unrecognized|unknown|illegal) (option|argument|keyword|entity)"
    r"|command not found|syntax error|unexpected|cannot access"
    r"|^ssh: |invalid node name|cannot parse|bogus"
    r"|^(cat|df|du|grep|sed|tail): .*no such file"
)


def assert_commands_work(host, report):
    for finding in report["findings"]:
        for command in finding["confirm"]:
            if unit := re.match(r"(?:journalctl|systemctl) .* (\S+)$", command):
                assert is_packaged(unit[1]), command  # no systemd runs in the lab
            else:
                run = host.run("bash", "-c", command, check=False)
                assert not MISTAKE.search(run.stderr), (command, run.stderr)
                assert run.returncode not in (126, 127), command


def is_packaged(unit):
    file = f"lib/systemd/system/{unit.removesuffix('.service')}.service"
    return any((system / file).exists() for system in (Path("/"), TRIXIE))
