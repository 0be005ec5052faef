"""`python -m cardiopipe_flows.dvc_process ARGUMENT…`: `python -m dvc`, which a run starts for every stage."""

import runpy

from cardiopipe.core.brisk import run_briskly


def main() -> None:
    runpy.run_module("dvc", run_name="__main__")


if __name__ == "__main__":
    run_briskly(main)
