"""A study's report folder."""

import shutil
from pathlib import Path

from cardiopipe.reporting import fit_plots, wording
from cardiopipe.reporting.checklist import checklist
from cardiopipe.reporting.cohort_tables import cohort_tables
from cardiopipe.reporting.figures import MOST_FEATURES, fit_figures, score_figures, searched_networks
from cardiopipe.reporting.files import (
    write_curves,
    write_metrics,
    write_network,
    write_predictions,
    write_table,
)
from cardiopipe.reporting.fit_tables import fit_tables
from cardiopipe.reporting.material import Material
from cardiopipe.reporting.methods import Methods
from cardiopipe.reporting.page import render
from cardiopipe.reporting.score_tables import score_tables


def write_report(folder: Path, study: Material) -> None:
    evidence, scores, methods = study.evidence, study.scores, Methods(study)
    tables = cohort_tables(study) | score_tables(evidence, scores) | fit_tables(evidence)
    tables |= {"model-card": methods.card, "tripod-ai": checklist(methods)}
    tables = {name: table for name, table in tables.items() if table.rows}
    figures = score_figures(evidence, scores) | fit_figures(evidence)
    conclusion = wording.conclusion(evidence, scores, study.findings)
    if network := study.network:
        from cardiopipe.reporting.network_plots import convergence, packet_loss

        tables |= network.tables(scores)
        figures |= {"packet-loss": packet_loss(network), "convergence": convergence(network)}
        conclusion += network.conclusion(scores)

    for part in (folder / "tables", folder / "figures"):
        # An earlier run may have had sections that this one lacks.
        shutil.rmtree(part, ignore_errors=True)
        part.mkdir(parents=True)
    for name, table in tables.items():
        write_table(folder / "tables" / f"{name}.csv", table)
    for name, svg in figures.items():
        (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
    write_metrics(folder / "metrics.json", scores)
    write_network(folder / "network.json", network.summary() if network else None)
    write_predictions(folder / "predictions.csv", evidence.predictions)
    write_curves(folder / "plots", evidence.predictions)

    values = {
        "study": study,
        "evidence": evidence,
        "scores": scores,
        "schema": study.schema,
        "methods": methods,
        "words": wording,
        "conclusion": conclusion,
        "tables": tables,
        "figures": figures,
        "searched": searched_networks(evidence),
        "most_inputs": fit_plots.MOST_INPUTS,
        "most_features": MOST_FEATURES,
    }
    for template, file in (("study.html", "report.html"), ("card.html", "model-card.html")):
        (folder / file).write_text(render(template, **values), encoding="utf-8")
