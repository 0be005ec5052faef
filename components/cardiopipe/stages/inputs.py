"""A fingerprint of the inputs that a user can edit while a stage runs.

DVC hashes a stage's inputs after it ends, so it would record the result of the old inputs as fresh.
"""

from cardiopipe.stages.context import Context


def fingerprint(context: Context) -> object:
    params, study = context.params, context.study
    settings = (params.seed, params.split, params.gate, params.predict, params.monitor, study, context.recipe)
    if context.stage != "ingest":
        return settings
    source = context.workspace.root / study.source
    files = [
        source,
        *source.glob("*"),
        *context.workspace.external(context.name).glob("*"),
        context.workspace.schema(study.cohort),
    ]
    return settings, {
        file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.is_file()
    }
