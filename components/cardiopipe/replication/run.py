"""Replicates the chosen papers, and writes the table and the page."""

import logging
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from cardiopipe.core.errors import UserError, unknown
from cardiopipe.core.extras import needing_imaging
from cardiopipe.core.params import Params, load_params
from cardiopipe.core.workspace import Workspace
from cardiopipe.replication.claims import TOLERANCE, Replication

# Each has a module `NAME_paper` with a function `replicate_NAME`.
PAPERS = ("gan", "hho", "dcfnn", "wban", "echo")
LEGEND = (
    "Figures are accuracy in percent, unless a claim says otherwise. The protocol's bracket is where a "
    "single random split can land: the range that we saw, widened to the binomial 95% range of its test "
    "set. The honest figure's is its 95% interval. A claim is reached if a bracket comes within "
    f"{TOLERANCE:g} point of it."
)
QUICK = "This was a quick run, on fewer rows and epochs: it shows the mechanisms, but settles no claim."
log = logging.getLogger(__name__)


def replicate(recipes: Sequence[str], *, quick: bool, workspace: Workspace, out: Path) -> str:
    """Writes replication.md and replication.html in `out`, and returns the former's text."""
    params = load_params(workspace.params)
    chosen = list(dict.fromkeys(recipes or (name for name in PAPERS if name in params.recipes)))
    for name in chosen:
        if name not in PAPERS:
            raise UserError(unknown("paper's recipe", name, PAPERS))
        if name not in params.recipes:
            raise UserError(f"params.yaml has no recipe '{name}'. Copy it from a new workspace.")
    out.mkdir(parents=True, exist_ok=True)

    from cardiopipe.replication.bench import Bench
    from cardiopipe.reporting.page import render

    bench = Bench(workspace, params, quick)
    # A failed download should not wait for the first paper's training.
    if {"hho", "dcfnn"} & set(chosen):
        bench.cohort("kaggle-cardio")
    modules = {}
    for name in chosen:
        try:
            modules[name] = _ready(name, params)
        except UserError as error:
            if recipes:
                raise
            log.warning("The %s paper is left out. %s", name, error)
    papers = [getattr(module, f"replicate_{name}")(bench) for name, module in modules.items()]
    notes = [LEGEND, QUICK] if quick else [LEGEND]
    text = as_markdown(papers, notes)
    (out / "replication.md").write_text(text, encoding="utf-8")
    (out / "replication.html").write_text(
        render("replication.html", papers=papers, notes=notes), encoding="utf-8"
    )
    log.info("Wrote %s", out / "replication.html")
    return text


def _ready(name: str, params: Params) -> ModuleType:
    with needing_imaging():
        module = import_module(f"{__package__}.{name}_paper")
    if scans := params.recipes[name].prepare.scans:
        from cardiopipe.imaging.backbone import Backbone

        Backbone.fetch(scans.backbone)
    return module


def as_markdown(papers: Sequence[Replication], notes: Sequence[str]) -> str:
    claims = [
        (
            paper.recipe,
            each.name,
            f"{each.reported:.2f}",
            each.protocol or "–",
            each.honest or "–",
            each.verdict,
        )
        for paper in papers
        for each in paper.claims
    ]
    parts = [_table(("Recipe", "Claim", "Reported", "Protocol rerun", "Honest", "Verdict"), claims), *notes]
    for paper in papers:
        parts += [f"## {paper.recipe}", f"{paper.citation}.", *paper.remarks]
        parts += [_table((each.title, "Accuracy", "Change"), each.rows()) for each in paper.ladders]
        if paper.unreproduced:
            parts.append(f"Not reproduced by any protocol that was run: {'; '.join(paper.unreproduced)}.")
    return "\n\n".join(parts) + "\n"


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
