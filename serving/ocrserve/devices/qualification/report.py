"""A qualification's report, for people."""

import json
from typing import Any

NOT_MEASURED = "not measured"


def markdown(report: dict[str, Any]) -> str:
    engine, missed = report["status"]["engine"], sum(not gate["passed"] for gate in report["gates"])
    verdict = f"{missed} of {len(report['gates'])} gates missed" if missed else "every gate passed"
    setting = {
        "device": f"{engine['runtime']}, {engine['precision']}, {engine['device_name']}, {engine['threads']} threads",
        **{key: report[key] for key in ("reference", "acceptance", "effort", "ocrserve", "system", "date", "failures")},
        **report["ungated"],
        **report["details"],
    }
    lines = [
        f"# {report['device']}: {verdict}",
        "",
        "| Gate | Threshold | Measured | Result |",
        "| --- | --- | --- | --- |",
    ]
    lines += map(_row, report["gates"])
    # Indented, so that no message can be taken for markup.
    lines += ["", *(f"    {key}: {json.dumps(value)}" for key, value in setting.items())]
    return "\n".join(lines) + "\n"


def _row(gate: dict[str, Any]) -> str:
    threshold = ", ".join(
        f"{sign} {gate[key]:g}" for key, sign in (("min", "≥"), ("max", "≤")) if gate[key] is not None
    )
    value = NOT_MEASURED if gate["value"] is None else f"{gate['value']:.5g}"
    return f"| `{gate['gate']}` | {threshold} | {value} | {'passed' if gate['passed'] else '**missed**'} |"
