"""Node sets and groups, and the settings that the site already has for clush."""

import configparser
import os
import re
import sys
from collections.abc import Sequence

from ClusterShell.Defaults import DEFAULTS, config_paths
from ClusterShell.NodeSet import ILLEGAL_GROUP_CHARS, NodeSet, NodeSetException
from ClusterShell.NodeUtils import GroupResolverConfig, GroupResolverError, GroupSourceError

from diag._fleet.ssh import Ssh
from diag._model.errors import DiagError
from diag._model.node_sets import MOST_NODES, size_of
from diag._model.source import DAY

TIME_TO_START = 50  # beyond the capture: logging in, loading the probe, writing the report

# A group's name is pasted into the shell command of its source, and a node's into ssh's arguments.
_EXPRESSION = re.compile(r"(?:[\w.:@*,!&^-]|\[[\d,/-]+\])+", re.ASCII)
_NODE = re.compile(r"\w[\w.:-]{0,252}", re.ASCII)
_GROUP_ERRORS = (GroupResolverError, GroupSourceError, configparser.Error)
_EXAMPLE = "Write it as for clush: 'cn[001-500]', '@compute!cn013' or 'gpu1,gpu2'."


def _files(name: str) -> list[str]:
    # pip puts ClusterShell's samples in the virtual environment, where they would hide the site's.
    samples = os.path.join(sys.prefix, "etc/clustershell", name)
    return [path for path in config_paths(name) if path != samples]


def ssh(
    duration: float,
    *,
    timeout: float | None = None,
    fanout: int | None = None,
    connect_timeout: int | None = None,
    user: str | None = None,
    options: str | None = None,
) -> Ssh:
    """The settings for ssh, from clush.conf where the user gave none."""
    timeout = timeout or duration + TIME_TO_START
    if not 0 < duration < timeout <= DAY:
        raise DiagError(
            "No node could answer in time.",
            "--duration must be above 0 and below --timeout, which is a day at most.",
        )
    parser = configparser.ConfigParser(interpolation=None)
    parser.add_section("Main")
    try:
        parser.read(_files("clush.conf"))
        main = parser["Main"]
        settings = {
            "fanout": fanout or max(1, main.getint("fanout", DEFAULTS.fanout)),
            "connect_timeout": connect_timeout
            or main.getfloat("connect_timeout", DEFAULTS.connect_timeout),
            "ssh_path": main.get("ssh_path") or "ssh",
            "ssh_user": user or main.get("ssh_user"),
            # For each of its settings, ssh takes the first value.
            "ssh_options": f"{options or ''} {main.get('ssh_options', '')}",
        }
    except (configparser.Error, ValueError) as error:
        raise DiagError(f"Cannot read clush.conf: {error}") from None
    return Ssh(timeout, settings)


def chosen(wanted: Sequence[str], unwanted: Sequence[str]) -> list[str]:
    nodes = {node for expression in wanted for node in _nodes_in(expression)}
    nodes -= {node for expression in unwanted for node in _nodes_in(expression)}
    if not nodes:
        raise DiagError("The node set is empty.", _EXAMPLE)
    if len(nodes) > MOST_NODES:
        raise DiagError(f"The node set has over {MOST_NODES:,} nodes.", "Take it in parts.")
    return sorted(nodes)


def _nodes_in(expression: str) -> list[str]:
    if not _EXPRESSION.fullmatch(expression):
        raise DiagError(f"'{expression}' is not a node set.", _EXAMPLE)
    # Every operand is expanded, whatever is done with it.
    if size_of(re.sub(r"[!&^]", ",", re.sub(r"/\d+", "", expression))) > MOST_NODES:
        raise DiagError(f"'{expression}' is malformed or has over {MOST_NODES:,} nodes.", _EXAMPLE)
    resolver = GroupResolverConfig(_files("groups.conf"), ILLEGAL_GROUP_CHARS)
    try:
        nodes = list(NodeSet(expression, resolver=resolver))
    except (*_GROUP_ERRORS, NodeSetException, ValueError) as error:
        # A source's failure may arrive as a parsing error.
        if isinstance(error, _GROUP_ERRORS) or "@" in expression:
            raise DiagError(
                f"Cannot resolve the groups in '{expression}': {error}",
                "They come from ClusterShell's groups.conf; `cluset -LL` lists them.",
            ) from None
        raise DiagError(f"'{expression}' is not a node set: {error}", _EXAMPLE) from None
    for node in nodes:
        if not _NODE.fullmatch(node):
            raise DiagError(f"'{node}' is not a host name.", _EXAMPLE)
    return nodes
