"""A task table as a Mermaid flowchart."""

import re
from collections.abc import Sequence

from memory_layer.tasks.table import Table, TableRow


def _quoted(*lines: object) -> str:
    escaped = (
        re.sub(r"[^\w .,:/()+=-]", lambda c: f"#{ord(c[0])};", str(line)) for line in lines if line
    )
    return f'"{"<br>".join(escaped)}"'


def _applying(rows: Sequence[TableRow], phase: str) -> list[TableRow]:
    """The rows that can be the first match for some failure of a phase."""
    codes = [*(code for row in rows for code in row.code), "\0any"]
    firsts = [next((row for row in rows if row.matches(phase, code)), None) for code in codes]
    return [row for row in rows if row in firsts and row.limit]


def mermaid(table: Table) -> str:
    ids = {name: f"p{index}" for index, name in enumerate(table.all_phases)}
    lines = ["flowchart TD", f"task([{_quoted(table.task)}])", 'done(["succeeded"])']
    lines.append(f"task --> {next(iter(ids.values()), 'done')}")
    for name, phase in table.all_phases.items():
        label = _quoted(
            name,
            phase.requires and f"requires {phase.requires}",
            phase.until and f"until {phase.until}",
            *(f"{guard.fail} if {guard.condition}" for guard in phase.guards),
            phase.timeout and f"timeout {phase.timeout:g} s",
        )
        lines.append(
            f"{ids[name]}[/{label}/]" if name in table.recovery else f"{ids[name]}[{label}]"
        )
        if (following := table.following(name)) or name in table.phases:
            lines.append(f"{ids[name]} --> {ids[following] if following else 'done'}")
        for retry in table.retry:
            if retry in _applying(table.retry, name):
                label = _quoted(f"retry {', '.join(retry.code) or 'any'}, up to {retry.limit}")
                lines.append(f"{ids[name]} -.->|{label}| {ids[name]}")
        for row in table.rollback:
            if row in _applying(table.rollback, name):
                undo = row.undo and f"after {', '.join(row.undo)}"
                label = _quoted(
                    f"roll back {', '.join(row.code) or 'any'}, up to {row.limit}", undo
                )
                lines.append(f"{ids[name]} -.->|{label}| {ids[row.to]}")
    if table.mode == "lead":
        lines.append(f"otherwise>{_quoted(f'any other failure: {table.otherwise}')}]")
    return "\n    ".join(lines)
