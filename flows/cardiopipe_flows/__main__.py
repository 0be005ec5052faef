"""`python -m cardiopipe_flows`: the `cardiopipe` command, for a flow to start."""

from cardiopipe_flows.cli import main

if __name__ == "__main__":
    main()
