"""Addresses as lsof, ss and netstat print them, with names for ports."""

from functools import cache
from pathlib import Path

from diag._model.files import Endpoint

_CLUSTER_PORTS = {"ssh": 22, "domain": 53, "http": 80, "kerberos": 88, "sunrpc": 111, "ldap": 389}
_CLUSTER_PORTS |= {"https": 443, "ldaps": 636, "nfs": 2049, "mysql": 3306, "postgres": 5432}
_CLUSTER_PORTS |= {"pentbox-sim": 6817, "slurmctld": 6817, "slurmd": 6818, "slurmdbd": 6819}
_CLUSTER_PORTS |= {"condor": 9618, "pbs": 15001, "pbs_mom": 15002, "pbs_resmom": 15003}
_CLUSTER_PORTS |= {"pbs_sched": 15004}


@cache
def _ports() -> dict[str, int]:
    """Read directly: getservbyname may ask the very directory server that is down."""
    try:
        lines = Path("/etc/services").read_text(errors="replace").splitlines()
    except OSError:
        lines = []
    rows = (line.replace("/", " ").split() for line in lines)
    return {row[0]: int(row[1]) for row in rows if row[1:] and row[1].isdecimal()} | _CLUSTER_PORTS


def endpoint(text: str) -> Endpoint | None:
    """None for `*:*`. An unknown service stays in the host's name."""
    host, _, service = text.rpartition(":")
    if not host or service in ("*", ""):
        return None
    port = int(service) if service.isdecimal() and len(service) < 6 else _ports().get(service)
    return Endpoint(text) if port is None else Endpoint.internet(host.partition("%")[0], port)
