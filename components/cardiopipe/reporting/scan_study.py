"""The report folder of a study of scans."""

from pathlib import Path

import numpy as np
from markupsafe import Markup

from cardiopipe.core.evidence import Evidence
from cardiopipe.core.findings import Findings
from cardiopipe.core.scans import VIEWS
from cardiopipe.evaluation.scores import Scores
from cardiopipe.imaging.agreement import agreement
from cardiopipe.imaging.evidence import ScanResults, Scored
from cardiopipe.imaging.features import SMALL, denoised
from cardiopipe.imaging.filters import FILTERS
from cardiopipe.imaging.noise import noise_benchmark
from cardiopipe.imaging.phantom import phantom_clip
from cardiopipe.reporting import scan_plots
from cardiopipe.reporting.cohort_tables import provenance_tables
from cardiopipe.reporting.figures import fit_figures, score_figures
from cardiopipe.reporting.files import write_files
from cardiopipe.reporting.page import render
from cardiopipe.reporting.scan_tables import CANDIDATES, scan_tables
from cardiopipe.reporting.score_tables import score_tables


def write_scan_report(
    folder: Path, results: ScanResults, evidence: Evidence, scores: Scores, findings: Findings
) -> dict[str, float]:
    """Returns the numbers of metrics.json."""
    held_out, model, seed = results.held_out, results.fitted.scored, evidence.seed
    own = agreement(held_out, model, scores.resamples, seed)
    external = {
        name: agreement(each, model, scores.resamples, seed) for name, each in results.external.items()
    }
    # Real scans have no clean original to compare with.
    clean = phantom_clip(np.random.default_rng(seed), 55, 1, side=SMALL, speckle=False)[0]
    noise = noise_benchmark(clean.astype(np.float32) / 255, seed)

    tables = score_tables(evidence, scores) | scan_tables(
        results, scores.own, {"The hold-out": own} | external, noise
    )
    tables |= provenance_tables(evidence, findings)
    tables = {name: table for name, table in tables.items() if table.rows}
    cases = _cases(held_out)
    figures = score_figures(evidence, scores) | fit_figures(evidence) | _pictures(held_out, cases)
    figures["noise"] = scan_plots.noise_gains(noise)

    metrics = scores.flat()
    for name, figure in own.items():
        metrics |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
    write_files(folder, tables, figures, metrics, evidence.predictions)

    values = {
        "evidence": evidence,
        "scores": scores,
        "schema": results.cohorts.own.about,
        "results": results,
        "findings": findings,
        "model": model,
        "served": CANDIDATES[model.served],
        "agreement": own,
        "cases": cases,
        "tables": tables,
        "figures": figures,
    }
    for template, file in (("scans.html", "report.html"), ("scans-card.html", "model-card.html")):
        (folder / file).write_text(render(template, **values), encoding="utf-8")
    return metrics


def _cases(scored: Scored) -> dict[str, int]:
    """The best, median and worst patients by their mean Dice."""
    outlined = np.flatnonzero(np.isfinite(scored.dice).any(axis=(1, 2)))
    ranked = outlined[np.argsort(-np.nanmean(scored.dice[outlined], axis=(1, 2)))].tolist()
    return {"best": ranked[0], "median": ranked[len(ranked) // 2], "worst": ranked[-1]} if ranked else {}


def _pictures(scored: Scored, cases: dict[str, int]) -> dict[str, Markup]:
    patient = cases.get("median", 0)
    view = len(VIEWS) - 1 if scored.scans.present[patient, -1] else 0
    frame = scored.scans.frames[patient, view, 0]
    grey, dark, bright = scored.features.channels[patient, view, 0] / 255
    segments = {
        "Denoised": grey,
        "Darkest cluster": dark,
        "Between": 1 - dark - bright,
        "Brightest cluster": bright,
    }
    figures = {
        "filters": scan_plots.frames(
            {"Before": frame / 255} | {name.title(): denoised(frame, name) for name in FILTERS}
        ),
        "segments": scan_plots.frames(segments),
    }
    figures |= {f"outlines-{name}": scan_plots.outlines(scored, patient) for name, patient in cases.items()}
    if "unet" in scored.found.risks:
        pair = scored.found.ef, scored.scans.ef
        figures |= {"bland-altman": scan_plots.bland_altman(*pair), "ef": scan_plots.scatter(*pair)}
    return figures
