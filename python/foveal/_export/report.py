"""What an export wrote, and how well Foveal reproduces PyTorch with it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Check:
    """`name` is "input", "outputs", "top class" or "boxes"."""

    name: str
    agrees: bool
    detail: str
    max_abs: float | None = None


@dataclass(frozen=True)
class Export:
    model: Path
    recipe: Path
    labels: Path | None
    checks: list[Check]

    @property
    def agrees(self) -> bool:
        return all(check.agrees for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": str(self.model),
            "recipe": str(self.recipe),
            "labels": self.labels and str(self.labels),
            "checks": [asdict(check) for check in self.checks],
            "agrees": self.agrees,
        }

    def __str__(self) -> str:
        rows = [("model", self.model), ("labels", self.labels or "none"), ("recipe", self.recipe)]
        rows += [(c.name, f"{'ok' if c.agrees else 'DIFFERS'}: {c.detail}") for c in self.checks]
        verdict = "agrees" if self.agrees else "does not agree"
        table = "".join(f"{name:<11}{value}\n" for name, value in rows)
        return f"{table}Foveal {verdict} with PyTorch."
