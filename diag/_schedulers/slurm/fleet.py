"""What no node can see alone: its slurm.conf is not the one that the cluster runs with."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from diag._diagnose.templates import command, usable
from diag._fleet.answers import Answer, Comparison, Filter
from diag._model.diagnosis import Confidence, Configuration, Evidence, Finding, Subject
from diag._model.node_sets import expand, fold, short_name

MISMATCH = "slurm-config-mismatch"
CONTROLLER = "slurmctld"
UNSEEN_RELOAD = (
    "That is harmless if the content is the same, or after `scontrol reconfigure`, which in older "
    "Slurm leaves no sign."
)
MOST_EVIDENCE = 6
_SHORT_DIGEST = 8
_COMPLAINTS = (MISMATCH, "slurm-relay-cannot-resolve")
_DIFF = "diff <(ssh {peer} cat -- {config}) <(ssh {node} cat -- {path})"


class _Standard(NamedTuple):
    """The file that the others are compared with."""

    digest: str
    owners: str  # in words
    node: str
    path: str
    settled: bool  # False if it has no better claim than another


def _with_mismatches(answers: Sequence[Answer], filter: Filter) -> tuple[list[Answer], list[str]]:
    """The answers with each node's mismatch and the complaints about it below that, and notes."""
    verdicts = _compared(answers)
    mismatches = {n: mismatch for n, mismatch in verdicts.items() if mismatch}
    wrong = {short_name(answers[n].node): n for n in mismatches}
    right = {short_name(answers[n].node) for n in verdicts} - wrong.keys()
    nodes = {short_name(answer.node) for answer in answers}

    # A complaint is known by the position of its answer and by its key.
    explained: dict[tuple[int, str], int] = {}
    outdated: set[tuple[int, str]] = set()
    for n, answer in enumerate(answers):
        for complaint in answer.findings:
            accused = _accused(answer, complaint, nodes)
            for node in accused & wrong.keys():
                mismatches[wrong[node]] = _supported(mismatches[wrong[node]], complaint, node)
            if accused and accused <= wrong.keys():
                explained[n, complaint.key] = wrong[min(accused)]
            elif accused and accused <= right and complaint.id == MISMATCH:
                outdated.add((n, complaint.key))
    routine = _routine(answers, verdicts, mismatches) - set(explained.values())
    shown = {n: each for n, each in mismatches.items() if not (n in routine or filter.hides(each))}

    result = list(answers)
    for n in shown.keys() | {n for n, _ in (*explained, *outdated)}:
        findings = [shown[n]] if n in shown else []
        for finding in answers[n].findings:
            by = explained.get((n, finding.explained_by or finding.key))
            if by is None:
                findings.append(_doubted(finding) if (n, finding.key) in outdated else finding)
            elif by in shown and (by != n or finding.id != MISMATCH):
                findings.append(replace(finding, explained_by=shown[by].key))
        result[n] = filter.applied(answers[n].with_findings(findings))
    newer = fold(answers[n].node for n in routine)
    note = f"{newer}: slurm.conf changed after the daemon started. {UNSEEN_RELOAD}"
    return result, [note] if routine else []


def _daemon(answer: Answer) -> str:
    """The daemon that it attached to or, after `check`, the one that its slurm.conf is for."""
    checked = {each.name for each in answer.diagnosis.daemons} if answer.diagnosis else set()
    return answer.daemon or (CONTROLLER if CONTROLLER in checked else "slurmd")


def _routine(
    answers: Sequence[Answer], known: Iterable[int], mismatches: Mapping[int, Finding]
) -> set[int]:
    """Those merely suspected, if most of their kind are, as after any change of the file."""
    doubtful = [n for n, each in mismatches.items() if each.confidence is Confidence.POSSIBLE]
    everyone, suspects = (Counter(_daemon(answers[n]) for n in each) for each in (known, doubtful))
    return {
        n for n in doubtful if 2 * suspects[_daemon(answers[n])] > everyone[_daemon(answers[n])]
    }


def _accused(answer: Answer, complaint: Finding, nodes: Collection[str]) -> set[str]:
    if complaint.id not in _COMPLAINTS or not complaint.ongoing:
        return set()
    if _daemon(answer) != CONTROLLER:
        return {short_name(answer.node)}
    accused = set(map(short_name, expand(complaint.subject.host or "")))
    if complaint.id == MISMATCH:  # a relay's other hosts are its victims
        named = map(short_name, expand(complaint.subject.hosts or ""))
        accused.update(name for name in named if name in nodes)
    return accused


def _supported(mismatch: Finding, complaint: Finding, node: str) -> Finding:
    naming = [each for each in complaint.evidence if node in each.text.split()]
    return replace(
        mismatch,
        confidence=max(mismatch.confidence, complaint.confidence, key=lambda each: each.level),
        evidence=(*mismatch.evidence, *(naming or complaint.evidence)[:1])[:MOST_EVIDENCE],
    )


def _doubted(complaint: Finding) -> Finding:
    doubt = (
        "The file there now agrees and is loaded. Either this is over, or what differs is a file "
        "that slurm.conf includes."
    )
    return replace(complaint, confidence=Confidence.POSSIBLE, details=(doubt,))


def _compared(answers: Sequence[Answer]) -> dict[int, Finding | None]:
    """By position, for each answer that tells of its file: what is wrong with it, or None."""
    files = {n: file for n, answer in enumerate(answers) if (file := _slurm_conf(answer))}
    if not files:
        return {}
    standard = _standard([(answers[n], file) for n, file in files.items()])
    return {n: _mismatch(answers[n], file, standard) for n, file in files.items()}


def _slurm_conf(answer: Answer) -> Configuration | None:
    """The only file that must be equal everywhere; gres.conf need not be."""
    for file in answer.diagnosis.configuration if answer.diagnosis else ():
        if file.path.rpartition("/")[2] == "slurm.conf":
            return file
    return None


def _standard(files: Sequence[tuple[Answer, Configuration]]) -> _Standard:
    """The controller's file if it is known, or else the commonest."""
    voters = [pair for pair in files if _daemon(pair[0]) == CONTROLLER] or files
    counts = Counter(file.digest for _, file in voters)
    answer, file = min(voters, key=lambda pair: (-counts[pair[1].digest], pair[0].node))
    most = counts[file.digest]
    owners = f"the controller's on {answer.node}"
    if _daemon(answer) != CONTROLLER:
        owners = f"the one on {fold(each.node for each, f in files if f.digest == file.digest)}"
    settled = list(counts.values()).count(most) == 1
    return _Standard(file.digest, owners, answer.node, file.path, settled)


def _mismatch(answer: Answer, file: Configuration, standard: _Standard) -> Finding | None:
    node, path, daemon = answer.node, file.path, _daemon(answer)
    seen = _sighting(node, path, file.digest)
    finding = partial(Finding, id=MISMATCH, subject=Subject(process=daemon, host=node, path=path))
    reload = f"Restart {daemon} there, which running jobs survive, or run `scontrol reconfigure`."
    if file.digest != standard.digest:
        doubt = "As many nodes have the one file as the other; --controller tells which is right."
        return finding(
            key=f"{MISMATCH}:{file.digest[:_SHORT_DIGEST]}",
            confidence=Confidence.CONFIRMED if standard.settled else Confidence.LIKELY,
            summary=f"{path} differs from {standard.owners}.",
            details=() if standard.settled else (doubt,),
            evidence=(seen, _sighting(standard.node, standard.path, standard.digest)),
            confirm=_confirm(_DIFF, node=node, path=path, peer=standard.node, config=standard.path),
            fix=(
                "Compare the files, and keep any change that only a node's has. Then copy the "
                "controller's slurm.conf to every node that has another.",
                reload,
            ),
        )
    if file.newer_than_loaded:
        return finding(
            key=f"{MISMATCH}:not-loaded",
            confidence=Confidence.POSSIBLE,
            summary=f"{path} is newer than what {daemon} loaded when it started.",
            details=(UNSEEN_RELOAD,),
            evidence=(replace(seen, remark=f"modified after {daemon} started"),),
            confirm=_confirm("ssh {node} stat -c %y -- {path}", node=node, path=path),
            fix=(reload,),
        )
    return None


def _sighting(node: str, path: str, digest: str) -> Evidence:
    text = f"{node}:{path} has digest {digest[:_SHORT_DIGEST]}"
    return Evidence(source=f"{node}:{path}", line=None, text=text)


def _confirm(template: str, **values: str) -> tuple[str, ...]:
    filled = command(template, usable(values))
    return (filled,) if filled else ()


COMPARISON: Comparison = _with_mismatches
